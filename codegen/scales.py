"""What an error is measured against: how far each element of an output moves, by itself."""

from typing import NamedTuple

import numpy as np

TOLERANCES = {"float32": 1e-5, "int16": 0.005, "int8": 0.05}
LAST_BITS = 4 * float(np.finfo(np.float32).eps)  # of a value, which no float32 function is held closer than
_OUTLYING = 0.001  # the share at each end that does not count
_MASK_FILL, _MASK_GAP = -1e4, 100  # a mask's fill is at least this low, and this many times any other value


class Ranges(NamedTuple):
    middles: np.ndarray
    widths: np.ndarray  # 0 for an element that never moves


def ranges_of(table: np.ndarray) -> Ranges:
    """Of each column's finite values."""
    return Ranges(*np.array([_range(column[np.isfinite(column)]) for column in table.T], np.float32).T)


def _range(values: np.ndarray) -> tuple[float, float]:
    # The huge negative number that masks a logit would hide any error in the logit.
    if (fill := values.min(initial=0)) <= _MASK_FILL:
        rest = values[values > fill / 2]
        if rest.any() and np.abs(rest).max() < -fill / _MASK_GAP:
            values = rest
    values = np.sort(values)
    middle = float(values[len(values) // 2]) if values.size else 0
    # An element that mostly rests at one value is measured by the times that it moves.
    if not (moved := values[values != middle]).size:
        return middle, 0
    cut = int(_OUTLYING * len(moved))
    return middle, max(float(moved[-1 - cut]), middle) - min(float(moved[cut]), middle)


def scales_of(table: np.ndarray, ranges: Ranges, tolerance: float) -> np.ndarray:
    """For each value, its column's width, or more if it lies farther out or `tolerance` is its last bits."""
    widths = np.where(ranges.widths > 0, ranges.widths, np.where(ranges.middles, np.abs(ranges.middles), 1))
    finite = np.where(np.isfinite(table), table, ranges.middles)
    return np.maximum(
        widths, np.maximum(np.abs(finite - ranges.middles), np.abs(finite) * LAST_BITS / tolerance)
    )


def difference(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Zero between two NaNs, and infinite between one and a number."""
    same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
    with np.errstate(all="ignore"):
        return np.where(same, 0, np.nan_to_num(np.abs(actual - expected), nan=np.inf, posinf=np.inf))
