"""Arm's Cortex-M cores."""

from teeter.codegen.targets.target import KB, Costs, Target

_COSTS: Costs = {
    "alu": 1, "minmax": 2, "icompare": 1, "imul": 1, "imac": 1, "idiv": 12,
    "fadd": 1, "fmul": 1, "fma": 3, "fdiv": 14, "fsign": 1, "fcompare": 2,
    "iload": 2, "fload": 2, "store": 1, "literal": 2, "convert": 2, "reinterpret": 1,
    "select": 2, "rename": 0, "branch": 3, "call": 16,
}  # fmt: skip

M4F = Target(
    "cortex-m4f",
    clock_hz=168e6,
    costs=_COSTS,
    ram_bytes=96 * KB,
    flash_bytes=896 * KB,
    flash_s_per_byte=5 / 168e6 / 16,
    float_sums=12,
    integer_sums=8,
)
CHIPS = [M4F]
