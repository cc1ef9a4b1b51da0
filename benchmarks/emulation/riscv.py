"""RV32IMC instructions, as on the ESP32-C3, from zig's clang and soft-float routines, run under QEMU."""

import re
import sys
from pathlib import Path

from emulation.tracer import TracedToolchain, in_one_command
from teeter.codegen.targets.cycles import Timing

_DIVISION_CYCLES = 34


def _decode(mnemonic: str, operands: str) -> Timing:
    registers = tuple(re.findall(r"\b(?:[ast]\d+|ra|sp|gp|tp)\b", operands))
    if re.fullmatch(r"l[bhw]u?", mnemonic):
        return Timing(registers[0], registers[1:], latency=2)
    return Timing(None, registers, _DIVISION_CYCLES if mnemonic.startswith(("div", "rem")) else 1)


_COMPILER = (
    *(sys.executable, "-m", "ziglang", "cc"),
    *("-target", "riscv32-freestanding-none", "-mcpu=generic_rv32+m+c"),
    *("-O2", "-ffp-contract=off", "-ffreestanding", "-fomit-frame-pointer", "-I."),
)
RISCV = TracedToolchain(
    tools=("qemu-riscv32",),
    packages="qemu-user",
    runtime=(Path(__file__).with_name("riscv.s"),),
    emulator=("qemu-riscv32",),
    decode=_decode,
    **in_one_command(_COMPILER),
)
