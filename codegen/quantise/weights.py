"""Choose a layer's units and round its weights, so that the error is small and no sum can overflow."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from teeter.codegen.quantise.conversion import LARGEST_SUM

_MOST_INPUT_BITS = 14  # with 15, an input could round up to 32,768
_BIAS_SHARE = 1 / 4  # of what the weights take of a sum's range, at the least exponent
_DEEPEST_FLOOR = 24  # how many halvings below its usual size a layer with no bias follows its input
_LARGEST_ROUNDING = 1.5  # counts by which a weight may differ from its exact value
_ROUNDED_TOGETHER = 512  # inputs
_DAMPING = 0.02  # keeps the rounding sound for inputs that move as none did in calibration
_TINY = 1e-150


@dataclass(frozen=True)
class Width:
    """How a layer holds its weights, and how many further bits of them and its inputs it multiplies apart."""

    type: np.dtype
    low_bits: int = 0

    def input_bits(self, inputs: int) -> int:
        """Beside the sign and the low bits. The weights and their number take the rest of a sum's 31."""
        even_share = math.log2(3 * math.sqrt(2**31 / inputs))
        left_over = math.log2(2**30 / (np.iinfo(self.type).max * inputs))
        return min(max(round(even_share), math.floor(left_over)), _MOST_INPUT_BITS)

    def suits(self, inputs: int) -> bool:
        """Whether the sum for the weights' low bits always fits."""
        return _LARGEST_ROUNDING * inputs * 2 ** (self.input_bits(inputs) + self.low_bits) < LARGEST_SUM


INT8, INT16, SPLIT = Width(np.dtype(np.int8)), Width(np.dtype(np.int16)), Width(np.dtype(np.int16), 6)


@dataclass(frozen=True)
class Layer:
    """A dense layer in float64, with rows of the inputs that it met in calibration, and of larger ones."""

    weights: np.ndarray
    bias: np.ndarray
    seen: np.ndarray
    larger: np.ndarray

    def measured_in(self, unit: np.ndarray, origin: np.ndarray | float = 0.0) -> "Layer":
        """The same layer for inputs that count steps of `unit` from `origin`."""
        bias = self.bias + (self.weights * origin).sum(axis=1)
        return Layer(self.weights * unit, bias, (self.seen - origin) / unit, (self.larger - origin) / unit)

    def without_bias(self) -> "Layer":
        return replace(self, bias=np.zeros_like(self.bias))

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
        reach, rounding = self._reach(size, signed)
        by_weight = np.abs(self.weights).max(axis=1) / np.iinfo(weight_type).max
        return np.maximum(by_weight, reach / (LARGEST_SUM - rounding) + _TINY)

    def largest_sum(self, size: int, signed: bool, scales: np.ndarray) -> int:
        reach, rounding = self._reach(size, signed)
        return math.ceil((reach / scales).max() + rounding)

    def _reach(self, size: int, signed: bool) -> tuple[np.ndarray, float]:
        """The most that each sum can reach from inputs of `size` bits, and the counts that rounding adds."""
        rising, falling = (np.maximum(sign * self.weights, 0).sum(axis=1) for sign in (1, -1))
        reach = (rising + falling if signed else np.maximum(rising, falling)) * 2**size + np.abs(self.bias)
        return reach, _LARGEST_ROUNDING * 2**size * self.weights.shape[1] + 4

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
        directions = np.vstack([self.seen, self.larger])
        directions /= _rms(directions.T)[:, None] + _TINY
        order = np.argsort(-_rms(directions), kind="stable")
        for group in np.split(order, range(_ROUNDED_TOGETHER, len(order), _ROUNDED_TOGETHER)):
            feedback, errors = _feedback(directions[:, group]), np.zeros((len(group), len(scales)))
            for done, index in enumerate(group):
                wanted = exact[index] + feedback[done, :done] @ errors[:done]
                whole[index] = np.clip(np.round(wanted), lowest[index], highest[index])
                errors[done] = exact[index] - whole[index]
        return whole.T


def _feedback(seen: np.ndarray) -> np.ndarray:
    """Row i holds the share of each earlier weight's error that weight i takes up, by least squares."""
    moments = seen.T @ seen
    moments += np.eye(len(moments)) * (_DAMPING * moments.diagonal().mean() or 1)
    factor = np.linalg.cholesky(moments[::-1, ::-1])[::-1, ::-1]
    return np.ascontiguousarray((factor / factor.diagonal()).T)


def _rms(table: np.ndarray) -> np.ndarray:
    return np.sqrt((table**2).mean(axis=0))
