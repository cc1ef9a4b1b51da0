"""Functions of one element, from primitives alone: no libm, and the same bits on every chip.

Each gives NaN for NaN, and reads no table out of range whatever its argument.
"""

from functools import cache

import numpy as np

from teeter.codegen.expr import Expr, Operand, apply, fma, row, select
from teeter.codegen.memory import FLOAT, Buffer


def bits(x: Expr) -> Expr:
    return apply("bits", x)


def from_bits(x: Expr) -> Expr:
    return apply("from_bits", x)


def at_least(x: Expr, low: Operand) -> Expr:
    return select(x < low, low, x) if x.type == FLOAT else apply("imax", x, low)


def at_most(x: Expr, high: Operand) -> Expr:
    return select(x > high, high, x) if x.type == FLOAT else apply("imin", x, high)


def clamp(x: Expr, low: Operand, high: Operand) -> Expr:
    return at_most(at_least(x, low), high)


_TANH_PIECES = 16  # for each unit of the argument
_BITS_OF_16 = 0x41800000


@cache
def _tanh_table() -> Buffer:
    """Cubics through the Chebyshev points of pieces centred on -8, -8 + 1/16, ... The ends are flat."""
    centres = np.arange(-8 * _TANH_PIECES, 8 * _TANH_PIECES) / _TANH_PIECES
    points = centres[:, None] + np.cos(np.pi * (np.arange(4) + 0.5) / 4) / (2 * _TANH_PIECES)
    cubics = np.linalg.solve(points[..., None] ** np.arange(4), np.tanh(points)[..., None])[..., 0]
    ends = np.abs(centres) >= centres[-1]
    cubics[ends] = np.sign(centres[ends, None]) * [1, 0, 0, 0]
    # Rounding drops the solver's noise, which differs between computers.
    return Buffer.constant((cubics.round(9) + 0.0).astype(np.float32), "tanh")


def tanh(x: Expr) -> Expr:
    # A dense layer's sum is infinite only if something has gone wrong. NaN is then a fair answer, and
    # leaving out these two branches saves a third of the time.
    return tanh_of_finite(x if x.op == "load" and x.value.buffer.holds_sums else clamp(x, -8, 8))


def tanh_of_finite(x: Expr) -> Expr:
    # Within the table the sum lies in [16, 32), where the top eight bits of the mantissa number the piece.
    piece = clamp(bits(x + (24 + 0.5 / _TANH_PIECES)), _BITS_OF_16, _BITS_OF_16 + 0x7FFFFF)
    cubic = row(_tanh_table(), (piece >> 13) & 0x3FC)
    return fma(fma(fma(cubic.column(3), x, cubic.column(2)), x, cubic.column(1)), x, cubic.column(0))
