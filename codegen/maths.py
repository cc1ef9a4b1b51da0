"""Functions of one element, from primitives alone: no libm, and the same bits on every chip.

Each gives NaN for NaN, and reads no table out of range whatever its argument.
"""

from functools import cache

import numpy as np

from teeter.codegen.expr import Expr, Operand, apply, fma, row, select
from teeter.codegen.memory import FLOAT, Buffer

SIGN_BIT = -(2**31)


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
_TANH_LIMIT = 8 - 1 / _TANH_PIECES


@cache
def _tanh_table() -> Buffer:
    """Cubics through the Chebyshev points of pieces centred on -8, -8 + 1/16, ... The ends are flat."""
    centres = np.arange(-8 * _TANH_PIECES, 8 * _TANH_PIECES) / _TANH_PIECES
    points = centres[:, None] + np.cos(np.pi * (np.arange(4) + 0.5) / 4) / (2 * _TANH_PIECES)
    cubics = np.linalg.solve(points[..., None] ** np.arange(4), np.tanh(points)[..., None])[..., 0]
    ends = np.abs(centres) >= _TANH_LIMIT
    cubics[ends] = np.sign(centres[ends, None]) * [1, 0, 0, 0]
    # Rounding drops the solver's noise, which differs between computers.
    return Buffer.constant((cubics.round(9) + 0.0).astype(np.float32), "tanh")


def tanh(x: Expr) -> Expr:
    x = clamp(x, -_TANH_LIMIT, _TANH_LIMIT)
    # The sum lies in [16, 32), where the top eight bits of the mantissa number the piece.
    cubic = row(_tanh_table(), (bits(x + (24 + 0.5 / _TANH_PIECES)) >> 13) & 0x3FC)
    return fma(fma(fma(cubic.column(3), x, cubic.column(2)), x, cubic.column(1)), x, cubic.column(0))
