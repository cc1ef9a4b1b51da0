"""ESP32 instructions from upstream LLVM, run under QEMU.

Doubles, varargs, 64-bit division and libm are not available. Builds start from `-O2 -ffp-contract=off`;
with `-ffp-contract=on`, `a * b + c` is fused as GCC would fuse it.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from teeter.codegen.cross.toolchain import RUNTIME, Toolchain
from teeter.common.native import run_tool

# clang does not know the ESP32 by name. Its high multiply is left out because QEMU's core lacks it.
_FEATURES = "+bool,+clamps,+density,+div32,+fp,+loop,+minmax,+mul16,+mul32,+nsa,+sext,+windowed"
_CLANG = (
    *("clang-22", "--target=xtensa", "-O2", "-ffreestanding", "-ffp-contract=off", "-fno-math-errno"),
    *("-fomit-frame-pointer", "-fno-addrsig", "-fno-exceptions", "-I."),
    *(
        word
        for feature in _FEATURES.split(",")
        for word in ("-Xclang", "-target-feature", "-Xclang", feature)
    ),
)
_LLC = ("llc-22", "-O2", "-pre-RA-sched=source")  # the default scheduler spills registers
_ASSEMBLER = ("llvm-mc-22", "-triple=xtensa", "-mcpu=esp32", "-filetype=obj")
_LINKER = ("xtensa-lx106-elf-ld", "--no-relax", "-z", "noexecstack", "-T", "runtime/xtensa.ld")

_CONSTANT_SELECT = re.compile(
    r"(?P<result>%[\w.]+) = select (?:\w+ )*?i1 (?P<test>[^,]+), float (?P<yes>[-\d][^,\s]*), "
    r"float (?P<no>[-\d][^,\s]*).*"
)
_LITERAL = re.compile(r"^\s*\.literal\s+(?P<label>[^,]+),(?P<value>.*)$", re.MULTILINE)


def _make(folder: Path, units: list[str], flags: Sequence[str], product: str) -> None:
    for name in units:
        if name.endswith(".s"):
            assembly = (folder / name).read_text(encoding="utf-8")
        else:
            assembly = _compile(name, () if name.startswith("runtime/") else flags, folder)
        run_tool([*_ASSEMBLER, "-o", f"{name}.o"], folder, _pool_literals(assembly))
    run_tool([*_LINKER, *(f"{name}.o" for name in units), "-o", product], folder)


def _compile(name: str, flags: Sequence[str], folder: Path) -> str:
    code = run_tool([*_CLANG, *flags, "-S", "-emit-llvm", name, "-o", "-"], folder)
    # The back end never fuses by itself, and crashes on a choice between two float constants.
    code = code.replace("call float @llvm.fmuladd.", "call float @llvm.fma.")
    return run_tool(_LLC, folder, _CONSTANT_SELECT.sub(_select_bits, code))


def _select_bits(select: re.Match[str]) -> str:
    bits = f"%bits.of.{select['result'][1:]}"
    yes, no = (f"i32 bitcast (float {select[side]} to i32)" for side in ("yes", "no"))
    return (
        f"{bits} = select i1 {select['test']}, {yes}, {no}\n{select['result']} = bitcast i32 {bits} to float"
    )


def _pool_literals(assembly: str) -> str:
    """LLVM misaligns literals and can load the wrong one. In their own section, the linker resolves them."""
    pooled = '.pushsection .literal, "ax"\n.balign 4\n\\g<label>: .4byte \\g<value>\n.popsection'
    return _LITERAL.sub(pooled, assembly.replace(".literal_position", ""))


XTENSA = Toolchain(
    tools=("clang-22", "llc-22", "llvm-mc-22", "xtensa-lx106-elf-ld", "qemu-xtensa"),
    packages="clang-22 llvm-22 binutils-xtensa-lx106 qemu-user",
    runtime=(RUNTIME / "xtensa.s", RUNTIME / "xtensa.ld"),
    compiler=(*_CLANG, *_LLC),
    emulator=("qemu-xtensa", "-cpu", "de233_fpu"),
    make=_make,
)
