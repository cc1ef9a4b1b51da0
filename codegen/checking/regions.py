"""Find the inputs at which a model does something, wherever they are: its own region and its thresholds.

A normaliser may be folded into the first layer, and a threshold may lie far from any normal sample.
"""

from collections.abc import Iterator
from enum import IntEnum, auto
from typing import Any, NamedTuple

import numpy as np
import onnx

from teeter.codegen.checking import samples
from teeter.codegen.checking.domain import edges_of, find_domain
from teeter.codegen.checking.float64 import Float64, plain_inputs
from teeter.codegen.checking.samples import Region
from teeter.codegen.computation.features import by_port, features, with_features
from teeter.codegen.computation.steps import Computation
from teeter.codegen.model import graphs
from teeter.codegen.model.decisions import CHOICES, COMPARISONS, Decision, aligned
from teeter.codegen.operators.activations import ACTIVATIONS

_BENDS_AT_ZERO = {*ACTIVATIONS, "Abs", "Atan", "Erf", "Sign"}
_RIVALRIES = {*CHOICES, "LogSoftmax", "Softmax"}
_HINGES_OF_A_NODE, _MOST_HINGES = 256, 1024
_ROWS_AT_ONCE = 64
_FARTHEST = 1e7  # in spreads; a bound past this stands for none
_NEAR = 3  # in spreads; normal samples reach this far by themselves
_MOST_DECISIONS, _SEEDS, _PAIRS, _HALVINGS = 8, 128, 24, 32


class Kind(IntEnum):
    BEND = auto()  # the middle of an activation
    LIMIT = auto()  # a clip or comparison, which need not be near where the model works
    EDGE = auto()  # a limit past which there is no answer


class Hinges(NamedTuple):
    """The planes `slopes @ u + offsets = 0` at which the model first bends. u is in normalised units."""

    slopes: np.ndarray
    offsets: np.ndarray
    kinds: np.ndarray


class Explorer:
    def __init__(self, computation: Computation, exact: Float64, random: np.random.Generator) -> None:
        self._computation, self._exact, self._random = computation, exact, random
        self._ports, self._normal = computation.ports, samples.normalised_region(computation)
        self._hinges = self._find_hinges()
        self.region = self._own_region()
        (slopes, offsets, kinds), (centre, spread) = self._hinges, self._normal
        slopes, offsets = slopes[kinds == Kind.EDGE] / spread, offsets[kinds == Kind.EDGE]
        record = samples.with_nothing_masked(samples.draw(computation, random, 1, 0.3, 1), self._ports)
        self.domain = find_domain(exact, record, slopes, offsets - slopes @ centre)

    def draw(self, count: int, low: float, high: float, region: Region | None) -> np.ndarray:
        """As `samples.draw`, within the model's domain."""
        records = samples.draw(self._computation, self._random, count, low, high, region)
        inside = self.domain.fold(features(records, self._ports))
        return with_features(records, self._ports, inside)

    def ordinary(self, count: int, low: float, high: float) -> np.ndarray:
        """Samples from the model's own region if normal ones do not reach it, or else normal ones."""
        centre, spread = self._normal
        displaced = self.region and (np.abs(self.region.centre - centre) > _NEAR * spread).any()
        return self.draw(count, low, high, self.region if displaced else None)

    def at_hinges(self, count: int) -> np.ndarray:
        """Samples on both sides of each limit, and of each other hinge that is far away."""
        (slopes, offsets, kinds), (centre, spread) = self._hinges, self._normal
        records = samples.apart(self._draw(count, 0.3, 1))
        points = (features(records, self._ports) - centre) / spread
        lengths = np.linalg.norm(slopes, axis=1)
        distances = np.abs(slopes @ points.mean(axis=0) + offsets) / lengths
        if not (chosen := np.flatnonzero((kinds != Kind.BEND) | (distances > _NEAR))).size:
            return records[:0]
        chosen = np.resize(self._random.permutation(chosen), count)
        normals = slopes[chosen] / lengths[chosen, None]
        now = (normals * points).sum(axis=1) + offsets[chosen] / lengths[chosen]
        wanted = self._either_side(count, -6, 0) * np.maximum(distances[chosen], 1)
        points += normals * (wanted - now)[:, None]
        return with_features(records, self._ports, centre + spread * points)

    def at_boundaries(self, decisions: list[Decision], count: int) -> np.ndarray:
        """Samples on both sides of where each decision changes, found by halving a line that crosses it."""
        decisions = decisions[-_MOST_DECISIONS:]
        found = [self._boundary(decision, count // len(decisions)) for decision in decisions]
        return np.concatenate([self._draw(0, 1, 1), *found])

    def _boundary(self, decision: Decision, count: int) -> np.ndarray:
        def outcomes(records: np.ndarray, points: np.ndarray) -> np.ndarray:
            moved = with_features(records, self._ports, points)
            with np.errstate(all="ignore"):
                return decision.outcomes(self._exact.run(moved, decision.scores))

        records = samples.apart(self._draw(_SEEDS, 0.3, 3))
        starts = features(records, self._ports)
        first = outcomes(records, starts)
        for spreads in ((0.3, 3), (3, 1e3), (1e3, 1e6)):  # no farther out than is needed
            ends = features(self._draw(_SEEDS, *spreads), self._ports)
            if (crossing := np.flatnonzero((outcomes(records, ends) != first).any(axis=1))[:_PAIRS]).size:
                break
        else:
            return records[:0]
        records, first, near, far = records[crossing], first[crossing], starts[crossing], ends[crossing]
        lines = far - near
        for _ in range(_HALVINGS):
            middle = (near + far) / 2
            crossed = (outcomes(records, middle) != first).any(axis=1, keepdims=True)
            near, far = np.where(crossed, near, middle), np.where(crossed, middle, far)
        rows = np.arange(count) % len(records)
        points = near[rows] + lines[rows] * self._either_side(count, -8, -1)[:, None]
        return with_features(records[rows], self._ports, points)

    def _draw(self, count: int, low: float, high: float) -> np.ndarray:
        return self.draw(count, low, high, self.region)

    def _either_side(self, count: int, least: float, most: float) -> np.ndarray:
        """Numbers of either sign, between those powers of ten."""
        return self._random.choice([-1, 1], count) * 10 ** self._random.uniform(least, most, count)

    def _own_region(self) -> Region | None:
        """Where the first nonlinear functions are all near their middles, unless normal samples are there."""
        slopes, offsets, kinds = self._hinges
        chosen = kinds == (Kind.BEND if Kind.BEND in kinds else Kind.LIMIT)
        slopes, offsets = slopes[chosen], offsets[chosen]
        if not slopes.size:
            return None
        gains = np.sqrt((slopes**2).mean(axis=0) * slopes.shape[1])
        gains[gains < 1 / _FARTHEST] = 1
        middle = np.linalg.lstsq(slopes / gains, -offsets, rcond=1e-6)[0] / gains
        if (np.abs(middle) < _NEAR).all() and (np.abs(np.log10(gains)) < 1).all():
            return None
        return Region(self._normal.centre + self._normal.spread * middle, self._normal.spread / gains)

    def _find_hinges(self) -> Hinges:
        """Measure each candidate's slopes, and keep those that the same slopes predict far away too."""
        size = len(self._normal.centre)
        far = self._random.normal(size=(2, size)) * [[10], [_FARTHEST]]
        points = np.vstack([np.zeros(size), far, -far, np.eye(size)])
        parts = [self._gaps(x) for x in np.split(points, range(_ROWS_AT_ONCE, len(points), _ROWS_AT_ONCE))]
        gaps, kinds = np.vstack([part for part, _ in parts]), parts[0][1]
        with np.errstate(all="ignore"):
            offsets, slopes = gaps[0], (gaps[5:] - gaps[0]).T
            lengths = np.linalg.norm(slopes, axis=1)
            misses = np.abs(points[1:5] @ slopes.T + offsets - gaps[1:5])
            straight = (misses <= 1e-6 * np.linalg.norm(points[1:5], axis=1)[:, None] * lengths).all(axis=0)
            kept = np.flatnonzero(straight & (np.abs(offsets) < _FARTHEST * lengths))[:_MOST_HINGES]
        return Hinges(slopes[kept], offsets[kept], kinds[kept])

    def _gaps(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each point, how far each value is from where something bends; and the kind of each."""
        exact, count = self._exact, len(points)
        parts = by_port(self._normal.centre + self._normal.spread * points, self._ports)
        given = plain_inputs(self._ports, count)
        values = exact.evaluate(given | {port.name: part.reshape(count, *port.shape) for port, part in parts})
        varying = [node for node in exact.graph.node if exact.varies(node.output[0])]
        with np.errstate(all="ignore"):
            found = [bend for node in varying for bend in _bends(node, values)]
        found += [(values[port.name], Kind.BEND) for port in self._ports.outputs]
        columns, kinds = [np.zeros((count, 0))], []
        for gap, kind in found:
            flat = np.broadcast_to(gap.reshape(len(gap), gap[0].size), (count, gap[0].size))
            columns.append(flat if kind == Kind.EDGE else flat[:, :: flat.shape[1] // _HINGES_OF_A_NODE + 1])
            kinds += [kind] * columns[-1].shape[1]
        return np.hstack(columns), np.array(kinds, int)


def _bends(node: onnx.NodeProto, values: dict[str, Any]) -> Iterator[tuple[np.ndarray, Kind]]:
    operator, settings = node.op_type, graphs.attributes(node)
    x, *others = (values[name] for name in node.input if name)
    if x.dtype.kind != "f":
        return
    yield from ((edge, Kind.EDGE) for edge in edges_of(node, values))
    if operator in _BENDS_AT_ZERO:
        yield x, Kind.BEND
    elif operator in _RIVALRIES:
        yield np.diff(x.reshape(len(x), -1)), Kind.BEND
    elif operator in {"Clip", "Max", "Min", *COMPARISONS}:
        bounds = [*others, *(np.array([bound]) for bound in settings.values())]
        yield from ((np.subtract(*aligned([x, bound])), Kind.LIMIT) for bound in bounds)
    elif operator in graphs.RECURRENT_OPERATORS:
        biases = values[node.input[3]][0, 0].reshape(2, -1).sum(axis=0) if any(node.input[3:4]) else 0
        yield x @ others[0][0, 0].T + biases, Kind.BEND
