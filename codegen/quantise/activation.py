"""A function of each sum, in integers: a slope on each side of zero, and a table for what bends near it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from teeter.codegen.computation.expr import Expr, load, row, select
from teeter.codegen.computation.memory import INT, Buffer
from teeter.codegen.computation.steps import Map, Step
from teeter.codegen.maths.basic import at_least, at_most, clamp
from teeter.codegen.quantise.conversion import (
    Block,
    integers,
    like,
    scalar,
    shift_down,
    stands_for_nan,
    times_fraction,
)

_NEAR = np.linspace(-64, 64, 2**17 + 1)  # where a function may bend
_FAR = np.geomspace(64, 2.0**60, 500)
_TABLE_ERROR = 4e-5  # of the table's peak
_FLOAT_ERROR = 2**-20  # of the function's own value
_MOST_PIECES = 2048
_PIECE_BITS = 14  # of a position within a piece
_INT16_MAX = 2**15 - 1
_FACTOR_BITS = 9


@dataclass(frozen=True)
class Curve:
    """slopes[0] * min(x, 0) + slopes[1] * max(x, 0) + the line through `values`, which is flat past them."""

    slopes: tuple[float, float]
    width: float  # between values; a power of two
    first: int  # the first value's place, in widths from zero
    values: np.ndarray


def fit_curve(function: Callable[[np.ndarray], np.ndarray]) -> Curve | None:
    """The smallest curve that follows `function` everywhere. There is none for exp, sin or a step."""
    x = np.concatenate([-_FAR[::-1], _NEAR, _FAR]).astype(np.float32).astype(np.float64)
    exact, ends = function(x), np.array([-(2.0**40), 2.0**40])
    if not np.isfinite(exact).all():
        return None
    left, right = (function(2 * ends) - function(ends)) / ends
    noise = _FLOAT_ERROR * np.abs(exact)
    rest = exact - np.where(x < 0, left, right) * x
    bend = np.where(np.abs(rest) > noise, rest, 0)[len(_FAR) : -len(_FAR)]
    allowed = _TABLE_ERROR * np.abs(bend).max()
    start = _NEAR[np.abs(bend - bend[0]) > allowed / 2].min(initial=0)
    end = _NEAR[np.abs(bend - bend[-1]) > allowed / 2].max(initial=0)
    for width in 2.0 ** np.arange(0, -9, -1):
        places = np.arange(math.floor(start / width), math.ceil(end / width) + 1)
        values = np.interp(places * width, _NEAR, bend)
        errors = np.abs(np.interp(x, places * width, values) - rest)
        if len(places) <= _MOST_PIECES and (errors <= allowed + noise).all():
            return Curve((left, right), width, int(places[0]), values)
    return None


def commensurate(scales: np.ndarray) -> tuple[np.ndarray, float]:
    """`scales` raised to small multiples of one power of two, so that one table serves all rows; and that."""
    common = 2.0 ** (math.ceil(math.log2(scales.max())) - _FACTOR_BITS)
    return np.ceil(scales / common) * common, common


def through_curve(steps: list[Step], label: str, sums: Block, largest: int, curve: Curve) -> Block:
    """`curve` of each of `sums`, whose units are commensurate and whose integers are at most `largest`."""
    common = commensurate(sums.unit)[1]
    spare = max(largest.bit_length() + _FACTOR_BITS - 30, 0)
    x = (load(sums.view) >> spare) * integers(np.round(sums.unit / common))  # in 30 bits and a sign
    x_unit, exponent = common * 2.0**spare, load(sums.exponent)
    peak, steepest = float(np.abs(curve.values).max()), max(map(abs, curve.slopes))
    result_exponent = scalar()
    if not steepest:
        table_unit = peak / _INT16_MAX or 1.0
        unit, value = table_unit / 2**_PIECE_BITS, _look_up(curve, table_unit, x, x_unit, exponent)
        steps.append(Map("Exponent", result_exponent, select(stands_for_nan(exponent), exponent, 0)))
    elif not peak:
        unit, value, result_exponent = x_unit * steepest, _sloped(curve, x), sums.exponent
    else:
        # The two parts are added in the coarser one's steps.
        power = math.ceil(math.log2(peak / _INT16_MAX / (x_unit * steepest))) - _PIECE_BITS
        unit = x_unit * steepest * 2.0**power
        steps.append(Map("Exponent", result_exponent, at_least(exponent - power, 0)))
        bend = _look_up(curve, unit * 2**_PIECE_BITS, x, x_unit, exponent)
        value = shift_down(_sloped(curve, x), at_least(power - exponent, 0))
        value += shift_down(bend, load(result_exponent))
    steps.append(Map(label, target := like(sums.view, INT), value))
    return Block(target, result_exponent, np.full(len(sums.unit), unit))


def _look_up(curve: Curve, table_unit: float, x: Expr, x_unit: float, exponent: Expr) -> Expr:
    """The line through the curve's values at `x`, in steps of `table_unit` / 2**_PIECE_BITS."""
    values = np.round(np.append(curve.values, curve.values[-1]) / table_unit)
    table = Buffer.constant(values.astype(np.int16), "table")
    up = exponent + (round(math.log2(x_unit / curve.width)) + _PIECE_BITS)
    # Past one piece a step, the rounding in a sum is already wider than the table.
    left, right = clamp(up, 0, _PIECE_BITS), clamp(-up, 0, 31)
    low, high = (
        integers(np.array(end << _PIECE_BITS)) for end in (curve.first, curve.first + len(values) - 2)
    )
    place = (clamp(x >> right, low >> left, high >> left) << left) - low
    piece = row(table, place >> _PIECE_BITS)
    start = piece.column(0)
    return (start << _PIECE_BITS) + (piece.column(1) - start) * (place & (2**_PIECE_BITS - 1))


def _sloped(curve: Curve, x: Expr) -> Expr:
    """The curve's straight part, as a share of its steeper slope."""
    steepest = max(map(abs, curve.slopes))
    sides = zip((at_most(x, 0), at_least(x, 0)), curve.slopes, strict=True)
    first, *others = (
        side if slope == steepest else times_fraction(side, round(slope / steepest * 2**15))
        for side, slope in sides
        if slope
    )
    return sum(others, first)
