"""Exponentials, logarithms and roots."""

import math

import numpy as np

from teeter.codegen.computation.expr import Expr, fma, literal, select
from teeter.codegen.maths.basic import (
    at_least,
    bits,
    clamp,
    from_bits,
    nearest,
    polynomial,
    to_float,
    with_sign,
)

ROUNDER = 1.5 * 2**23  # adding this leaves the nearest integer in the low bits of the mantissa
_TINY = 2.0**-100  # smaller numbers are scaled up first, as they may be subnormal
_LN2_HIGH = 355 / 512  # short, so that its multiples are exact
_LN2_LOW = math.log(2) - _LN2_HIGH


def _scaled_up(x: Expr, tiny: Expr) -> Expr:
    """The factor is what is chosen, since an input times a constant would pass for a normaliser."""
    return x * select(tiny, 2.0**32, 1.0)


def _small_expm1(x: Expr) -> Expr:
    return fma(polynomial(x, lambda x: (np.expm1(x) - x) / x**2, (-0.35, 0.35), 5), x * x, x)


def exp(x: Expr) -> Expr:
    x = clamp(x, -104, 89)
    rounded = fma(x, 1 / math.log(2), ROUNDER)
    twos = rounded - ROUNDER
    result = _small_expm1(fma(twos, -_LN2_LOW, fma(twos, -_LN2_HIGH, x))) + 1
    # Two factors, so that the result overflows and underflows by itself.
    exponent = bits(rounded) - (int(np.float32(ROUNDER).view(np.int32)) - 2 * 127)
    half = exponent >> 1
    return result * from_bits(half << 23) * from_bits((exponent - half) << 23)


def expm1(x: Expr) -> Expr:
    return select(abs(x) < 0.35, _small_expm1(x), exp(x) - 1)


def log(x: Expr) -> Expr:
    tiny = x < _TINY
    pattern = bits(_scaled_up(x, tiny))
    exponent = (pattern - int(np.float32(0.5**0.5).view(np.int32))) >> 23
    excess = from_bits(pattern - (exponent << 23)) - 1
    twos = to_float(exponent - (tiny << 5))
    curve = polynomial(excess, lambda x: (np.log1p(x) - x) / x**2, (0.5**0.5 - 1, 2**0.5 - 1), 8)
    result = fma(twos, _LN2_HIGH, fma(twos, _LN2_LOW, fma(curve, excess * excess, excess)))
    return select(x > 0, select(x < np.inf, result, x), select(x.equals(0), -np.inf, np.nan))


def log1p(x: Expr) -> Expr:
    whole = x + 1
    lost = x - (whole - 1)
    return log(whole) + select(abs(x) < 1, lost / whole, 0)


def softplus(x: Expr) -> Expr:
    small = exp(-abs(x))
    return fma(polynomial(small, lambda x: np.log1p(x) / x, (0, 1), 9), small, at_least(x, 0))


def sqrt(x: Expr) -> Expr:
    """Newton's method on the reciprocal root, which needs no division."""
    tiny = x < _TINY
    scaled = _scaled_up(x, tiny)
    inverse = from_bits(0x5F3759DF - (bits(scaled) >> 1))
    for _ in range(3):
        inverse = inverse * fma(scaled * inverse, inverse * -0.5, 1.5)
    root = scaled * inverse
    root = fma(fma(-root, root, scaled), inverse * 0.5, root)
    return select(x > 0, select(x < np.inf, select(tiny, root * 2.0**-16, root), x), select(x < 0, np.nan, x))


def whole_power(x: Expr, exponent: int) -> Expr:
    if exponent < 2:
        return x if exponent else literal(1, x.type)
    half = whole_power(x, exponent // 2)
    return half * half * x if exponent % 2 else half * half


def power(x: Expr, y: Expr) -> Expr:
    size = select(y.equals(0) | abs(x).equals(1), 1, exp(y * log(abs(x))))
    half = y * 0.5
    negative = select(nearest(y).equals(y), select(nearest(half).equals(half), size, -size), np.nan)
    return select(x < 0, negative, size)


def sinh(x: Expr) -> Expr:
    grown = expm1(abs(x))
    return with_sign(select(grown < 1e9, grown + grown / (grown + 1), grown) * 0.5, x)


def cosh(x: Expr) -> Expr:
    grown = exp(abs(x))
    return (grown + 1 / grown) * 0.5


def asinh(x: Expr) -> Expr:
    size, square = abs(x), x * x
    large = size > 1e9
    argument = select(large, size, size + square / (sqrt(square + 1) + 1))
    return with_sign(log1p(argument) + select(large, math.log(2), 0), x)


def acosh(x: Expr) -> Expr:
    excess = x - 1
    large = x > 1e9
    return log1p(select(large, x, excess + sqrt(excess) * sqrt(x + 1))) + select(large, math.log(2), 0)


def atanh(x: Expr) -> Expr:
    size = abs(x)
    return with_sign(log1p((size + size) / (1 - size)) * 0.5, x)
