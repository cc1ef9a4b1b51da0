"""What the compiler knows about a chip."""

from collections.abc import Mapping
from dataclasses import dataclass

KB = 1024
# The cycles for which an operation holds the core and, where that is later, until its result is ready.
# A choice is charged as its slower way, and a soft-float routine at its usual length.
Costs = Mapping[str, float | tuple[float, float]]


@dataclass(frozen=True)
class Overhead:
    """What the rest of the firmware takes in each control period."""

    bus_s: float = 0
    cycles: int = 0
    ram_bytes: int = 0
    stack_bytes: int = 0
    flash_bytes: int = 0
    bus_label: str = "overhead"


@dataclass(frozen=True)
class Target:
    name: str
    clock_hz: float
    costs: Costs
    ram_bytes: int  # static memory that a typical firmware can spare
    flash_s_per_byte: float  # to read what is not in the cache
    flash_bytes: int
    float_sums: int  # how many of a dense layer's outputs its kernel keeps in registers
    integer_sums: int
    stack_bytes: int = 4 * KB
    has_fpu: bool = True
    has_budget: bool = True
    typical_overhead: Overhead = Overhead()

    def cost(self, operation: str) -> tuple[float, float]:
        cycles = self.costs[operation]
        return cycles if isinstance(cycles, tuple) else (cycles, cycles)
