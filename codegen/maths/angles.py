"""Trigonometry."""

import math

import numpy as np

from teeter.codegen.computation.expr import Expr, fma, select
from teeter.codegen.maths.basic import bits, from_bits, polynomial, with_sign
from teeter.codegen.maths.powers import ROUNDER, sqrt

LARGEST_ANGLE = 2**20  # past this a float resolves no better than an eighth of a radian: the result is NaN

# The leading parts are short, so that their multiples are exact even without a fused multiply-add.
_PI_LEADING = (201 / 2**6, 2029 / 2**21, 1297 / 2**33)
_PI_PARTS = (*_PI_LEADING, math.pi - sum(_PI_LEADING))


def _wave(x: Expr, phase: float) -> Expr:
    """sin(x + phase * pi)"""
    rounded = fma(x, 1 / math.pi, phase) + ROUNDER
    turns = (rounded - ROUNDER) - phase
    angle = x
    for part in _PI_PARTS:
        angle = fma(turns, -part, angle)
    square = angle * angle
    curve = polynomial(square, lambda s: (np.sin(s**0.5) / s**0.5 - 1) / s, (0, 1.7**2), 4)
    sine = from_bits(bits(fma(curve * square, angle, angle)) ^ (bits(rounded) << 31))
    return select(abs(x) <= LARGEST_ANGLE, sine, np.nan)


def sin(x: Expr) -> Expr:
    return _wave(x, 0)


def cos(x: Expr) -> Expr:
    return _wave(x, 0.5)


def tan(x: Expr) -> Expr:
    return sin(x) / cos(x)


def atan(x: Expr) -> Expr:
    size = abs(x)
    steep = size > 1
    slope = select(steep, 1 / size, size)
    square = slope * slope
    curve = polynomial(square, lambda s: (np.arctan(s**0.5) / s**0.5 - 1) / s, (0, 1), 8)
    angle = fma(curve * square, slope, slope)
    return with_sign(select(steep, math.pi / 2 - angle, angle), x)


def asin(x: Expr) -> Expr:
    return atan(x / sqrt((1 - x) * (x + 1)))


def acos(x: Expr) -> Expr:
    return atan(sqrt((1 - x) / (x + 1))) * 2
