"""Into and out of integers, with as little float arithmetic as possible."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from teeter.codegen.affine import Affine
from teeter.codegen.expr import Expr, constants, load, row
from teeter.codegen.maths.basic import bits, clamp
from teeter.codegen.memory import Buffer, View
from teeter.codegen.program import Map

INT16_MAX = 32767
_TABLE_ERROR = 2**-13  # of the function's peak
_COARSEST_SHIFT, _FINEST_SHIFT = 12, 6  # tables of 16 to 1,024 pieces


@dataclass(frozen=True)
class Fixed:
    """Integers of magnitude up to `limit` that stand for `integer * scale + offset`, by feature."""

    view: View
    limit: int
    scale: np.ndarray | float
    offset: np.ndarray | float = 0.0


def int16_like(view: View) -> View:
    return Buffer("int16_t", view.positions.size).view(view.shape)


def _integers(values: np.ndarray) -> Expr:
    return constants(np.asarray(values).astype(np.int32))


def from_float(form: Affine, like: View, reach: np.ndarray, limit: int) -> tuple[Map, Fixed]:
    """Quantise `form`, which is expected within ±`reach`, by shifting the bits of its source.

    The source is scaled by a power of two only. The rest of the normalisation goes into the weights.
    """
    low, high = np.clip(-reach, form.low, form.high), np.clip(reach, form.low, form.high)
    first, last = np.sort([(low - form.offset) / form.scale, (high - form.offset) / form.scale], axis=0)
    # The finest step that holds the range in `limit`, and its ends in 28 bits.
    finest = np.maximum((last - first) / (2 * limit - 2), np.maximum(abs(first), abs(last)) / 2**27)
    exponent = np.ceil(np.log2(np.maximum(finest, 2.0**-90)))
    step = 2.0**exponent
    middle = np.round((first + last) / 2 / step)
    clips = np.sort(
        [np.broadcast_to((end - form.offset) / form.scale, step.shape) for end in (form.low, form.high)],
        axis=0,
    )
    lowest, highest = np.clip(np.round(clips / step) - middle, -limit, limit)

    pattern = bits(form.source)
    mantissa = ((pattern & 0x7FFFFF) | 0x800000) << 6  # the value times 2**(156 - its exponent field)
    halves = mantissa >> clamp(_integers(exponent + 155) - ((pattern >> 23) & 0xFF), 0, 31)
    sign = pattern >> 31
    whole = (((halves + 1) >> 1) ^ sign) - sign
    value = clamp(whole - _integers(middle) if middle.any() else whole, _integers(lowest), _integers(highest))
    target = int16_like(like)
    return Map("Quantise", target, value), Fixed(
        target, limit, step * form.scale, middle * step * form.scale + form.offset
    )


def useful_reach(function: Callable[[np.ndarray], np.ndarray], reach: float) -> float:
    """`reach`, or less if the function is flat on both sides before that."""
    x = np.linspace(0, reach, 4097)
    y = function(np.stack([x, -x]))
    moving = (np.abs(y - y[:, -1:]) > _TABLE_ERROR / 4 * np.abs(y).max()).any(axis=0)
    return float(x[moving].max(initial=0) + x[1])


def through_table(
    label: str, source: Fixed, function: Callable[[np.ndarray], np.ndarray], limit: int
) -> tuple[Map, Fixed]:
    """`function` of each integer, interpolated in the smallest table that is accurate enough."""
    every = np.arange(-INT16_MAX - 1, INT16_MAX + 2)
    exact = function(every * source.scale)
    peak = float(np.abs(exact).max()) or 1.0
    for shift in range(_COARSEST_SHIFT, _FINEST_SHIFT - 1, -1):
        knots = slice(None, None, 1 << shift)
        if np.abs(np.interp(every, every[knots], exact[knots]) - exact).max() <= _TABLE_ERROR * peak:
            break
    table = Buffer.constant(np.round(exact[knots] / peak * limit).astype(np.int16), "table")
    place = load(source.view) + (INT16_MAX + 1)
    piece = row(table, place >> shift)
    start = piece.column(0)
    value = start + (((piece.column(1) - start) * (place & ((1 << shift) - 1)) + (1 << (shift - 1))) >> shift)
    target = int16_like(source.view)
    return Map(label, target, value), Fixed(target, limit, peak / limit)
