"""Choose a layer's units and round its weights, so that the error is small and no sum can overflow."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from teeter.codegen.quantise.conversion import LARGEST_SUM

_BIAS_SHARE = 1 / 4  # of what the weights take of a sum's range, at the least exponent
_DEEPEST_FLOOR = 24  # how many halvings below its usual size a layer with no bias follows its input
_LARGEST_ROUNDING = 1.5  # counts by which a weight may differ from its exact value
_ROUNDED_TOGETHER = 512  # inputs
_DAMPING = 0.05
_TINY = 1e-150


@dataclass(frozen=True)
class Layer:
    """A dense layer in float64, with a row of `seen` for each input that calibration gave it."""

    weights: np.ndarray
    bias: np.ndarray
    seen: np.ndarray

    def measured_in(self, unit: np.ndarray, origin: np.ndarray | float = 0.0) -> "Layer":
        """The same layer for inputs that count steps of `unit` from `origin`."""
        bias = self.bias + (self.weights * origin).sum(axis=1)
        return Layer(self.weights * unit, bias, (self.seen - origin) / unit)

    @cached_property
    def sums(self) -> np.ndarray:
        return self.seen @ self.weights.T + self.bias

    def offsets(self) -> np.ndarray:
        """How many of its own deviations each sum stays from zero."""
        return np.abs(self.sums.mean(axis=0)) / (self.sums.std(axis=0) + _TINY)

    def influence(self) -> np.ndarray:
        """How far a change of one in each input moves the sums, each as a share of its usual movement.

        It comes from the weights, so it is also right for an input that never moved in calibration.
        """
        movement = np.sqrt(self.weights**2 @ self.seen.var(axis=0))
        moving = movement > 0
        movement[~moving] = np.median(movement[moving]) if moving.any() else 1
        return _rms(self.weights / movement[:, None])

    def floor(self, size: int) -> int:
        """The finest unit, as a power of two, for inputs of `size` bits at which the biases still fit."""
        usual = math.log2(np.median(np.abs(self.seen).max(axis=1)) or np.abs(self.seen).max() or 1) - size
        reach = np.abs(self.weights).sum(axis=1) * 2**size * _BIAS_SHARE
        needed = np.log2(np.abs(self.bias[reach > 0]) / reach[reach > 0] + _TINY)
        if not needed.size:
            return round(usual)
        # A few rows that are nearly all bias give up bits of their weights, rather than every input its bits.
        return round(np.clip(needed.max(), usual - _DEEPEST_FLOOR, max(usual - 1, np.median(needed))))

    def finest_scales(self, size: int, signed: bool, weight_type: np.dtype) -> np.ndarray:
        """For each row, the least worth of one count at which no input of `size` bits overflows its sum."""
        room = LARGEST_SUM - _LARGEST_ROUNDING * 2**size * self.weights.shape[1] - 1
        by_weight = np.abs(self.weights).max(axis=1) / np.iinfo(weight_type).max
        return np.maximum(by_weight, largest_sums(self.weights, self.bias, size, signed) / room + _TINY)

    def levelled(self, scales: np.ndarray, relu: bool) -> np.ndarray:
        """`scales`, raised for rows so large that an exponent shared with them would cost the others bits."""
        sizes = _rms(np.maximum(self.sums, 0) if relu else self.sums)
        usual = max(
            np.quantile(_rms(self.sums - self.bias) / scales, 0.75), np.quantile(sizes / scales, 0.25)
        )
        return np.maximum(scales, sizes / (2 * usual)) if usual else scales

    def rounded(self, scales: np.ndarray, weight_type: np.dtype) -> np.ndarray:
        """Whole weights. Each makes up for the errors of earlier ones whose inputs move with its own."""
        exact, most = (self.weights / scales[:, None]).T, np.iinfo(weight_type).max
        lowest = np.maximum(np.ceil(exact - _LARGEST_ROUNDING), -most)
        highest = np.minimum(np.floor(exact + _LARGEST_ROUNDING), most)
        whole = np.zeros(exact.shape, weight_type)
        directions = self.seen / (_rms(self.seen.T)[:, None] + _TINY)
        order = np.argsort(-_rms(directions), kind="stable")
        for group in np.split(order, range(_ROUNDED_TOGETHER, len(order), _ROUNDED_TOGETHER)):
            feedback, errors = _feedback(directions[:, group]), np.zeros((len(group), len(scales)))
            for done, index in enumerate(group):
                wanted = exact[index] + feedback[done, :done] @ errors[:done]
                whole[index] = np.clip(np.round(wanted), lowest[index], highest[index])
                errors[done] = exact[index] - whole[index]
        return whole.T


def input_bits(inputs: int, weight_type: np.dtype) -> int:
    """The bits of each input, beside its sign. The weights and their number take the rest of 31."""
    even_share = math.log2(3 * math.sqrt(2**31 / inputs))
    left_over = math.log2(2**30 / (np.iinfo(weight_type).max * inputs))
    return min(max(round(even_share), math.floor(left_over)), 15 if inputs <= 32 else 14)


def largest_sums(weights: np.ndarray, bias: np.ndarray, size: int, signed: bool) -> np.ndarray:
    """The magnitude that no part of each sum can pass, whatever the inputs of `size` bits."""
    rising, falling = (np.maximum(sign * weights.astype(np.float64), 0).sum(axis=1) for sign in (1, -1))
    return (rising + falling if signed else np.maximum(rising, falling)) * 2**size + np.abs(bias)


def _feedback(seen: np.ndarray) -> np.ndarray:
    """Row i holds the share of each earlier weight's error that weight i takes up, by least squares."""
    moments = seen.T @ seen
    moments += np.eye(len(moments)) * (_DAMPING * moments.diagonal().mean() or 1)
    factor = np.linalg.cholesky(moments[::-1, ::-1])[::-1, ::-1]
    return np.ascontiguousarray((factor / factor.diagonal()).T)


def _rms(table: np.ndarray) -> np.ndarray:
    return np.sqrt((table**2).mean(axis=0))
