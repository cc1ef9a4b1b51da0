"""The chips: what each kind of operation costs there, and how much memory a policy may take."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from teeter.common.errors import InputError

KB = 1024
Precision = Literal["float32", "int16", "int8"]
PRECISIONS: tuple[Precision, ...] = get_args(Precision)

# For each kind of operation: the cycles for which it holds the core and, where that is later, until its
# result is ready. A choice is charged as its slower way, and a soft-float routine at its usual length.
# fmt: off
_COSTS: dict[str, tuple[float | tuple[float, float], ...]] = {
    #               Xtensa  Cortex-M4F  RV32IMC  desktop
    "alu":         (1,      1,          1,       0.3),
    "minmax":      (1,      2,          3,       0.5),
    "icompare":    (1,      1,          0,       0.3),
    "imul":        ((1, 2), 1,          1,       1),
    "imac":        (3,      1,          2,       0.7),
    "idiv":        (20,     12,         34,      12),
    "iload":       ((1, 2), 2,          1,       0.3),
    "fload":       (1,      2,          1,       0.2),
    "store":       (1,      1,          1,       0.5),
    "fadd":        ((1, 4), 1,          85,      (0.5, 3)),
    "fmul":        ((1, 4), 1,          85,      (0.5, 3)),
    "fma":         ((1, 4), 3,          170,     (0.2, 4)),
    "fdiv":        (44,     14,         130,     (4, 11)),
    "fsign":       (1,      1,          1,       0.3),
    "fcompare":    (1,      2,          35,      0.5),
    "select":      (4,      2,          3,       1),
    "convert":     ((1, 2), 2,          45,      1),
    "reinterpret": ((1, 2), 1,          0,       0.5),
    "literal":     (2,      2,          2,       0.2),
    "rename":      (0,      0,          0,       0),
    "branch":      (3,      3,          3,       0.5),
    "call":        (7,      16,         16,      4),
}
# fmt: on


@dataclass(frozen=True)
class Target:
    name: str
    clock_hz: float
    costs: Mapping[str, tuple[float, float]]
    ram_bytes: int  # static memory that a typical firmware can spare
    flash_bytes: int
    stack_bytes: int
    flash_s_per_byte: float  # to read what is not in the cache
    has_fpu: bool = True


_XTENSA, _CORTEX_M4F, _RV32IMC, _DESKTOP = (
    {
        kind: cost if isinstance(cost, tuple) else (cost, cost)
        for kind, cost in zip(_COSTS, column, strict=True)
    }
    for column in zip(*_COSTS.values(), strict=True)
)

TARGETS = {
    target.name: target
    for target in (
        Target("esp32", 240e6, _XTENSA, 64 * KB, 3072 * KB, 4 * KB, 4e-6 / 32),
        Target("esp32s3", 240e6, _XTENSA, 192 * KB, 3072 * KB, 4 * KB, 2e-6 / 32),
        Target("esp32c3", 160e6, _RV32IMC, 160 * KB, 3072 * KB, 4 * KB, 2e-6 / 32, has_fpu=False),
        Target("cortex-m4f", 168e6, _CORTEX_M4F, 96 * KB, 896 * KB, 4 * KB, 5 / 168e6 / 16),
        Target("host", 3e9, _DESKTOP, 2**31, 2**31, 512 * KB, 0),
    )
}


def find_target(name: str) -> Target:
    if name not in TARGETS:
        raise InputError(f"unknown target {name!r}; choose from {', '.join(TARGETS)}")
    return TARGETS[name]
