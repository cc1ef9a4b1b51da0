"""Cortex-M4F instructions from GCC at -Os, as embedded projects usually build, run under QEMU."""

import re
from pathlib import Path

from emulation.tracer import TracedToolchain, in_one_command
from teeter.codegen.targets.cycles import Timing

# Every load is charged in full, although the core overlaps neighbouring ones.
_CYCLES = (
    (re.compile(r"vdiv|vsqrt"), 14),
    (re.compile(r"[su]div"), 12),
    (re.compile(r"vfn?m[as]|vn?ml[as]"), 3),
    (re.compile(r"v?ldr"), 2),
    (re.compile(r"v?(push|pop|ldm|stm)"), 4),
)


def _decode(mnemonic: str, operands: str) -> Timing:
    return Timing(None, (), next((cycles for pattern, cycles in _CYCLES if pattern.match(mnemonic)), 1))


_COMPILER = (
    *("arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"),
    *("-Os", "-ffp-contract=off", "-ffreestanding", "-nostdlib", "-I."),
)
ARM = TracedToolchain(
    tools=("arm-none-eabi-gcc", "qemu-arm"),
    packages="gcc-arm-none-eabi qemu-user",
    runtime=(Path(__file__).with_name("arm.s"),),
    emulator=("qemu-arm", "-cpu", "max"),
    decode=_decode,
    **in_one_command(_COMPILER, "-lgcc"),
)
