"""The inputs for which a model has an answer, where it takes a sensor's logarithm, root or arc sine."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import onnx

from teeter.codegen.checking.float64 import Float64
from teeter.codegen.computation.features import features, with_features

_MARGIN = 1e-6  # of a bound, so that no sample rounds onto it


class Domain(NamedTuple):
    """The bounds of each continuous feature, infinite for most."""

    low: np.ndarray
    high: np.ndarray

    def fold(self, values: np.ndarray) -> np.ndarray:
        """With what lies outside mirrored in."""
        low, high = self.low * (1 - _MARGIN), self.high * (1 - _MARGIN)
        with np.errstate(invalid="ignore"):
            mirrored = np.where(values < low, 2 * low - values, 2 * high - values)
            wrapped = low + (values - low) % (high - low)
        outside = (values < low) | (values > high)
        return np.where(outside, np.where(np.isfinite(high - low), wrapped, mirrored), values)


def edges_of(node: onnx.NodeProto, values: dict[str, Any]) -> Iterator[np.ndarray]:
    """Values that must be positive for the node to give a number."""
    x = values[node.input[0]]
    if node.op_type in ("Log", "Sqrt") or (node.op_type == "Pow" and (values[node.input[1]] % 1).any()):
        yield x
    elif node.op_type in ("Acos", "Asin", "Atanh"):
        yield from (1 + x, 1 - x)


def find_domain(exact: Float64, record: np.ndarray, slopes: np.ndarray, offsets: np.ndarray) -> Domain:
    """From the edges `slopes @ features + offsets > 0`, and a record that holds one ordinary input.

    Only an edge that bounds a single sensor counts, at zero or beyond it. Any other is a fault of the model.
    """
    ports, size = exact.ports, slopes.shape[1]
    low, high = bounds = np.repeat([[-np.inf], [np.inf]], size, axis=1)
    for slope, offset in zip(slopes, offsets, strict=True):
        if np.count_nonzero(slope) == 1 and offset > -_MARGIN:
            feature = np.abs(slope).argmax()
            side, nearest = (low, max) if slope[feature] > 0 else (high, min)
            side[feature] = nearest(side[feature], -round(offset, 9) / slope[feature] + 0.0)
    sides, bounded = np.nonzero(np.isfinite(bounds))
    if bounded.size:
        # An edge that the model guards, as with a Where, is none: it has answers beyond it to compare.
        records = np.repeat(record, len(bounded))
        points = Domain(low, high).fold(features(records, ports))
        edges = bounds[sides, bounded]
        points[np.arange(len(points)), bounded] = edges + np.where(sides, 1, -1) * (1 + np.abs(edges))
        names = [port.name for port in ports.results + ports.score_ports]
        found = exact.run(with_features(records, ports, points), names).values()
        guarded = ~np.isnan(np.hstack([x.reshape(len(points), -1) for x in found])).any(axis=1)
        bounds[sides[guarded], bounded[guarded]] = np.where(sides[guarded], np.inf, -np.inf)
    return Domain(low, high)
