"""The chips: what each kind of operation costs there, and how much memory a policy may take."""

from collections.abc import Mapping
from dataclasses import dataclass

from teeter.common.errors import InputError

KB = 1024

# For each kind of operation: the cycles for which it holds the core, and those until its result is ready.
# A choice is charged as its slower way, a taken branch.
_XTENSA = {
    "alu": (1, 1),
    "minmax": (1, 1),
    "icompare": (1, 1),
    "imul": (1, 2),
    "idiv": (20, 20),
    "iload": (1, 2),
    "fload": (1, 1),
    "store": (1, 1),
    "fadd": (1, 4),
    "fmul": (1, 4),
    "fma": (1, 4),
    "fdiv": (44, 44),
    "fsign": (1, 1),
    "fcompare": (1, 1),
    "select": (3, 3),
    "convert": (1, 2),
    "reinterpret": (1, 2),
    "literal": (2, 2),
    "branch": (3, 3),
    "call": (7, 7),
}


@dataclass(frozen=True)
class Target:
    name: str
    clock_hz: float
    costs: Mapping[str, tuple[float, float]]
    ram_bytes: int  # static memory that a typical firmware can spare
    flash_bytes: int
    stack_bytes: int
    flash_s_per_byte: float  # to read what is not in the cache


TARGETS = {
    target.name: target
    for target in (
        Target("esp32", 240e6, _XTENSA, 72 * KB, 3072 * KB, 4 * KB, 4e-6 / 32),
        Target("host", 3e9, _XTENSA, 2**31, 2**31, 512 * KB, 0),
    )
}


def find_target(name: str) -> Target:
    if name not in TARGETS:
        raise InputError(f"unknown target {name!r}; choose from {', '.join(TARGETS)}")
    return TARGETS[name]
