"""ESP32 instructions from upstream LLVM, run under QEMU.

Doubles, varargs, 64-bit division and libm are not available. Builds start from `-O2 -ffp-contract=off`;
with `-ffp-contract=on`, `a * b + c` is fused as GCC would fuse it.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from teeter.codegen.cross.toolchain import Toolchain
from teeter.codegen.pipeline import Timing
from teeter.common.native import run_tool

TOOLS = ("clang-22", "llc-22", "llvm-mc-22", "xtensa-lx106-elf-ld", "qemu-xtensa")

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


_LATENCIES = (
    (re.compile(r"(add|sub|mul|madd|msub)\.s"), 4),
    (re.compile(r"l(8|16|32)\w+(\.n)?|mull|rfr|(u?trunc|u?float|round|floor|ceil)\.s"), 2),
)
_WRITES_NOTHING = re.compile(r"b|j|call|ret|loop|s(8|16|32)i|ss")
_READS_ITS_RESULT = re.compile(r"madd|msub|mkdadj|mov(t|f|eqz|nez|ltz|gez)")
_WHOLE_SEQUENCES = ("mkdadj.s", "mksadj.s")  # see runtime/xtensa.s
_SEQUENCE_LENGTH = 30


def _decode(mnemonic: str, operands: str) -> Timing:
    registers = tuple(re.findall(r"\b[abf]\d+\b", operands))
    result = None if _WRITES_NOTHING.match(mnemonic) or not registers else registers[0]
    length = _SEQUENCE_LENGTH if mnemonic in _WHOLE_SEQUENCES else 1
    return Timing(
        result=result,
        sources=registers[1:] if result and not _READS_ITS_RESULT.match(mnemonic) else registers,
        latency=next((cycles for pattern, cycles in _LATENCIES if pattern.fullmatch(mnemonic)), length),
        issue=length,
        instructions=length,
    )


XTENSA = Toolchain(
    tools=TOOLS,
    packages="clang-22 llvm-22 binutils-xtensa-lx106 qemu-user",
    runtime=("xtensa.s", "xtensa.ld"),
    compiler=(*_CLANG, *_LLC),
    emulator=("qemu-xtensa", "-cpu", "de233_fpu"),
    decode=_decode,
    make=_make,
)
build, command, trace = XTENSA.build, XTENSA.command, XTENSA.trace
