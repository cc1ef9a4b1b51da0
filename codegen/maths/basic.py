"""Limits, signs, rounding and integer arithmetic."""

from collections.abc import Callable
from functools import reduce

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from teeter.codegen.computation.expr import Expr, Operand, apply, fma, literal, select
from teeter.codegen.computation.memory import FLOAT, INT

MAGNITUDE = 0x7FFFFFFF  # a float's bits without its sign


def bits(x: Expr) -> Expr:
    return apply("bits", x)


def from_bits(x: Expr) -> Expr:
    return apply("from_bits", x)


def is_nan(x: Expr) -> Expr:
    return x.equals(x) ^ 1


def at_least(x: Expr, low: Operand) -> Expr:
    return select(x < low, low, x) if x.type == FLOAT else apply("imax", x, low)


def at_most(x: Expr, high: Operand) -> Expr:
    return select(x > high, high, x) if x.type == FLOAT else apply("imin", x, high)


def clamp(x: Expr, low: Operand, high: Operand) -> Expr:
    return at_most(at_least(x, low), high)


def maximum(a: Expr, b: Expr) -> Expr:
    """Unlike `at_least`, NaN if either is."""
    return select(b.equals(b), at_least(a, b), b) if a.type == FLOAT else at_least(a, b)


def minimum(a: Expr, b: Expr) -> Expr:
    return select(b.equals(b), at_most(a, b), b) if a.type == FLOAT else at_most(a, b)


def with_sign(magnitude: Expr, sign: Expr) -> Expr:
    return from_bits((bits(magnitude) & MAGNITUDE) | (bits(sign) & ~MAGNITUDE))


def sign(x: Expr) -> Expr:
    return select(x > 0, 1, select(x < 0, -1, x))


def nearest(x: Expr) -> Expr:
    """Halves go to the even neighbour. From 2**23 on, every float is whole."""
    size = abs(x)
    return select(size < 2**23, with_sign((size + 2**23) - 2**23, x), x)


def floor(x: Expr) -> Expr:
    whole = nearest(x)
    return select(whole > x, whole - 1, whole)


def to_float(x: Expr) -> Expr:
    return x if x.type == FLOAT else apply("to_float", x)


def to_int(x: Expr) -> Expr:
    """Truncates. What C leaves undefined saturates, and NaN is zero."""
    return x if x.type == INT else apply("to_int", select(x.equals(x), clamp(x, -(2**31), 2**31 - 128), 0))


def wrap(x: Expr, dtype: np.dtype) -> Expr:
    """Overflow as an integer type narrower than 32 bits does."""
    spare = 32 - 8 * dtype.itemsize
    if dtype.kind not in "iu" or spare <= 0:
        return x
    return (x << spare) >> spare if dtype.kind == "i" else x & np.iinfo(dtype).max


def divide(a: Expr, b: Expr) -> Expr:
    """Integers truncate, and give zero where the chip would trap."""
    if a.type == FLOAT:
        return a / b
    traps = b.equals(0) | b.equals(-1)
    return select(traps, a * b, a / select(traps, 1, b))


def remainder(a: Expr, b: Expr) -> Expr:
    """With the sign of `a`, as C's fmod."""
    if a.type == INT:
        return a - divide(a, b) * b
    size, step = abs(a), abs(b)
    rest = fma(-floor(size / step), step, size)
    return select(size < step, a, with_sign(select(rest < 0, rest + step, rest), a))


def modulo(a: Expr, b: Expr) -> Expr:
    """With the sign of `b`, as Python's %."""
    rest = remainder(a, b)
    return select(((rest < 0) & (b > 0)) | ((rest > 0) & (b < 0)), rest + b, rest)


def polynomial(x: Expr, function: Callable, domain: tuple[float, float], degree: int) -> Expr:
    """The polynomial in `x` that meets `function` at the Chebyshev points of `domain`."""
    fit = Chebyshev.interpolate(function, degree, domain).convert(kind=Polynomial)
    highest, *rest = fit.coef[::-1]
    return reduce(lambda total, coefficient: fma(total, x, coefficient), rest, literal(highest))
