"""Rewrite a program so that its dense layers, and the activations between them, run in integers.

Everything else stays in float. No sum can overflow, whatever the input: activations saturate at a known
limit, and each row of weights is scaled so that the worst case fits in 32 bits.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from teeter.codegen.affine import Affine, as_affine
from teeter.codegen.expr import constants, literal, load, select
from teeter.codegen.interpret import evaluate
from teeter.codegen.maths.basic import MAGNITUDE, bits, maximum, to_float
from teeter.codegen.memory import FLOAT, INT, Buffer, View
from teeter.codegen.program import Dense, IntegerDense, Map, Program, Reduce, Step, without_dead_steps
from teeter.codegen.quantise.calibration import Peaks
from teeter.codegen.quantise.conversion import (
    INT16_MAX,
    Fixed,
    from_float,
    int16_like,
    through_table,
    useful_reach,
)

_HEADROOM = 2  # values saturate at no less than this multiple of the largest that calibration saw
_LARGEST_SHIFT = 20
_INFINITY_BITS = 0x7F800000


@dataclass(frozen=True)
class _Link:
    """One layer feeds the next and nothing else, either directly or through a function of each element."""

    reader: Dense
    activation: Map | None


def quantise(program: Program, peaks: Peaks, precision: str) -> Program:
    rewriter = _Rewriter(program.steps, peaks, np.dtype(precision))
    steps = [
        new for step in program.steps for new in (rewriter.layer(step) if isinstance(step, Dense) else [step])
    ]
    return replace(program, steps=without_dead_steps(steps))


class _Rewriter:
    def __init__(self, steps: list[Step], peaks: Peaks, weight_type: np.dtype) -> None:
        self._peaks, self._weight_type = peaks, weight_type
        self._readers: dict[Buffer, list[Step]] = defaultdict(list)
        self._writers: dict[Buffer, list[Step]] = defaultdict(list)
        for step in steps:
            self._writers[step.target.buffer].append(step)
            for buffer in set(step.reads()):
                self._readers[buffer].append(step)
        # For a layer whose input is already in integers: those, and the largest float that led to them.
        self._ready: dict[Dense, tuple[Fixed, View]] = {}

    def layer(self, layer: Dense) -> list[Step]:
        steps: list[Step] = []
        source, largest = self._ready.get(layer) or self._enter(layer, steps)
        integer, scales = self._in_integers(layer, source)
        steps.append(integer)
        link = self._link(layer)
        if link is None:
            sums = maximum(load(integer.target), literal(0, INT)) if layer.relu else load(integer.target)
            value = to_float(sums) * constants(scales.astype(np.float32))
            # Integers have no NaN, so it is put back here.
            return [
                *steps,
                Map("Dequantise", layer.target, select(load(largest) > _INFINITY_BITS, np.nan, value)),
            ]

        limit, reach = self._limit(link.reader), self._reach(layer)
        if link.activation is None:
            result = _rescale(integer, scales, reach, limit)
        else:
            function = _function(link.activation)
            sums_fixed = _rescale(integer, scales, useful_reach(function, reach), INT16_MAX)
            table, result = through_table(link.activation.label, sums_fixed, function, limit)
            steps.append(table)
        self._ready[link.reader] = (
            replace(result, view=result.view.buffer.view(link.reader.source.shape)),
            largest,
        )
        return steps

    def _reach(self, layer: Dense) -> float:
        return _HEADROOM * float(self._peaks.outputs[layer].max()) or 1.0

    def _limit(self, layer: Dense) -> int:
        """The largest input: it shares a sum's 31 bits with the weights."""
        inputs = layer.weights.shape[1]
        share = 2**30 / (127 * inputs) if self._weight_type == np.int8 else 2 * math.sqrt(2**31 / inputs)
        return int(np.clip(share, 3, INT16_MAX))

    def _enter(self, layer: Dense, steps: list[Step]) -> tuple[Fixed, View]:
        """Convert a layer's float input, absorbing the normalisation that made it."""
        form, writers = Affine(load(layer.source)), self._writers[layer.source.buffer]
        if (
            len(writers) == 1
            and isinstance(writer := writers[0], Map)
            and writer.target.shape == layer.source.shape
        ):
            whole = as_affine(writer.value)
            parts = (whole.scale, whole.offset, whole.low, whole.high)
            per_feature = all(np.size(x) == np.prod(np.shape(x)[-1:]) for x in parts)
            if (
                per_feature
                and whole.source.op == "load"
                and writer.target.contiguous
                and _is_whole(layer.source)
            ):
                form = Affine(whole.source, *map(np.ravel, parts))
        peaks = self._peaks.inputs[layer]
        # A feature that calibration hardly moved still gets room to move.
        typical = np.median(peaks[peaks > 0]) if peaks.any() else 1
        reach = _HEADROOM * np.where(peaks > typical / 1000, peaks, typical)
        convert, fixed = from_float(form, layer.source, reach, self._limit(layer))
        largest = Buffer(INT, 1).view((1,) * len(layer.source.shape))
        sizes = bits(form.source) & MAGNITUDE
        steps += [convert, Reduce("FindNaN", largest, sizes, layer.source.shape, maximum, literal(0, INT))]
        return fixed, largest.buffer.view(())

    def _in_integers(self, layer: Dense, source: Fixed) -> tuple[IntegerDense, np.ndarray]:
        """The layer, and what one count of each of its sums is worth."""
        real = layer.weights.astype(np.float64)
        weights, bias = real * source.scale, layer.bias + (real * source.offset).sum(axis=1)
        rounding = source.limit * real.shape[1] / 2 + 2**_LARGEST_SHIFT
        worst = np.abs(weights).sum(axis=1) * source.limit + np.abs(bias)
        scales = np.maximum(
            np.abs(weights).max(axis=1) / np.iinfo(self._weight_type).max, worst / (2**31 - rounding)
        )
        scales = np.maximum(scales, 1e-30)
        integer = IntegerDense(
            layer.label,
            Buffer(INT, layer.target.positions.size).view(layer.target.shape),
            source.view,
            np.round(weights / scales[:, None]).astype(self._weight_type),
            np.round(bias / scales).astype(np.int32),
            layer.relu,
        )
        return integer, scales

    def _link(self, layer: Dense) -> _Link | None:
        reader = self._only_reader(layer.target)
        activation: Map | None = None
        if isinstance(reader, Map) and _is_function_of(reader, layer.target):
            if not np.isfinite(
                _function(reader)(np.linspace(-1, 1, 2**16 + 1) * self._reach(layer) * 1.001)
            ).all():
                return None
            activation = reader
            reader = self._only_reader(activation.target)
        return _Link(reader, activation) if isinstance(reader, Dense) and _is_whole(reader.source) else None

    def _only_reader(self, view: View) -> Step | None:
        readers = self._readers[view.buffer]
        return readers[0] if len(readers) == 1 and view.buffer.role == "scratch" and _is_whole(view) else None


def _is_whole(view: View) -> bool:
    return view.positions.size == view.buffer.size and view.contiguous


def _is_function_of(step: Map, source: View) -> bool:
    """Whether each element depends on the same element of `source`, and on no other array but tables."""
    nodes = step.value.nodes()
    loads = all(x.value.buffer is source.buffer and _is_whole(x.value) for x in nodes if x.op == "load")
    tables = all(x.value.role == "constant" for x in nodes if x.op == "row")
    return loads and tables and step.value.type == FLOAT and step.target.positions.size == source.buffer.size


def _look_up(table: Buffer, positions: np.ndarray) -> np.ndarray:
    return np.asarray(table.data)[positions]


def _function(step: Map) -> Callable[[np.ndarray], np.ndarray]:
    def function(x: np.ndarray) -> np.ndarray:
        values = evaluate(step.value, lambda _: x.astype(np.float32), _look_up)
        return values.astype(np.float64)

    return function


def _rescale(layer: IntegerDense, scales: np.ndarray, reach: float, limit: int) -> Fixed:
    """Make the layer give int16 values that saturate at `limit`, which stands for `reach`."""
    ratio = np.minimum(scales * limit / reach, limit - 1)
    shift = np.clip(np.floor(-np.log2(ratio)), 0, _LARGEST_SHIFT).astype(np.int64)
    factor = np.round(ratio * 2.0 ** (15 + shift)).astype(np.int64)
    bound = np.minimum(((limit - 1) << 15) // np.maximum(factor, 1) << shift, 2**31 - 1)
    layer.bias = (layer.bias + ((1 << shift) >> 1)).astype(np.int32)  # so that the shift rounds
    layer.rescale = np.column_stack([bound, shift, factor]).astype(np.int32)
    layer.target = int16_like(layer.target)
    return Fixed(layer.target, limit, reach / limit)
