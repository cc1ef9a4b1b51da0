"""Rewrite a program so that its dense layers, and the activations between them, run in integers.

Everything else stays in float. Each layer's input shares one exponent, which is chosen in every call so that
the largest element just fits. So nothing saturates, and rows of weights can be scaled for a known worst case.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from teeter.codegen.affine import Affine, as_affine
from teeter.codegen.expr import load
from teeter.codegen.interpret import evaluate
from teeter.codegen.memory import FLOAT, INT, Buffer, View
from teeter.codegen.program import Dense, IntegerDense, Map, Program, Step, without_dead_steps
from teeter.codegen.quantise.activation import Curve, commensurate, fit_curve, through_curve
from teeter.codegen.quantise.conversion import FINEST_UNIT, Block, from_float, into_float, like, narrow
from teeter.codegen.quantise.weights import Layer, input_bits, largest_sums

_FAR_OFF = 32  # deviations from zero, past which a sum's bias would take the bits that its movement needs
_IDLE = 2.0**-60  # of the greatest influence, for an input that has none


@dataclass(frozen=True)
class _Link:
    """One layer feeds the next and nothing else, either directly or through a function of each element."""

    reader: Dense
    curve: Curve | None = None
    label: str = ""


def quantise(program: Program, seen: Mapping[Dense, np.ndarray], precision: str) -> Program:
    """`seen` holds rows of each layer's inputs."""
    rewriter = _Rewriter(program.steps, seen, np.dtype(precision))
    steps = [
        new for step in program.steps for new in (rewriter.layer(step) if isinstance(step, Dense) else [step])
    ]
    return replace(program, steps=without_dead_steps(steps))


class _Rewriter:
    def __init__(self, steps: list[Step], seen: Mapping[Dense, np.ndarray], weight_type: np.dtype) -> None:
        self._seen, self._weight_type = seen, weight_type
        self._readers: dict[Buffer, list[Step]] = defaultdict(list)
        self._writers: dict[Buffer, list[Step]] = defaultdict(list)
        for step in steps:
            self._writers[step.target.buffer].append(step)
            for buffer in set(step.reads()):
                self._readers[buffer].append(step)
        self._ready: dict[Dense, Block] = {}  # for a layer whose input is already in 32-bit integers

    def layer(self, step: Dense) -> list[Step]:
        steps: list[Step] = []
        layer = Layer(*(x.astype(np.float64) for x in (step.weights, step.bias, self._seen[step])))
        size = input_bits(step.weights.shape[1], self._weight_type)
        wide, far_off = self._ready.get(step), layer.offsets() > _FAR_OFF
        link = None if far_off.mean() > 0.5 else self._link(step)
        if wide is None:
            form = self._normaliser(step)
            centre = _centre(layer := layer.measured_in(form.scale, form.offset), form)
            layer = layer.measured_in(np.ones(len(centre)), centre.astype(np.float64))
        float_bias = layer.bias if link is None and far_off.any() else None
        if float_bias is not None:
            layer = replace(layer, bias=np.zeros(len(float_bias)))
        if wide is None:
            source = from_float(steps, form, step.source.shape, centre, _powers(layer, size), size)
        else:
            source = narrow(steps, wide, layer.measured_in(wide.unit).floor(size), size)

        layer, relu = layer.measured_in(source.unit), step.relu and float_bias is None
        scales = layer.finest_scales(size, source.signed, self._weight_type)
        if link:
            scales = commensurate(scales)[0] if link.curve else layer.levelled(scales, relu)
        weights, bias = layer.rounded(scales, self._weight_type), np.round(layer.bias / scales)
        sums = Block(like(step.target, INT), source.exponent, scales, signed=not relu)
        steps.append(
            IntegerDense(
                step.label,
                sums.view,
                source.view,
                weights,
                bias.astype(np.int32),
                relu,
                exponent=sums.exponent,
            )
        )
        if link is None:
            return [*steps, Map("Dequantise", step.target, into_float(sums, float_bias, step.relu != relu))]
        if link.curve:
            largest = int(largest_sums(weights, bias, size, source.signed).max())
            sums = through_curve(steps, link.label, sums, largest, link.curve)
        self._ready[link.reader] = replace(sums, view=sums.view.buffer.view(link.reader.source.shape))
        return steps

    def _normaliser(self, layer: Dense) -> Affine:
        """How the layer's float input is made by scaling and clipping each feature, which it can absorb."""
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
        return form

    def _link(self, layer: Dense) -> _Link | None:
        reader, curve, label = self._only_reader(layer.target), None, ""
        if isinstance(reader, Map) and _is_function_of(reader, layer.target):
            activation, reader = reader, self._only_reader(reader.target)
            if not isinstance(reader, Dense) or not (curve := fit_curve(_function(activation))):
                return None
            label = activation.label
        # Each feature has its own unit, so the reader must cut the values into the same rows.
        if isinstance(reader, Dense) and _is_whole(reader.source):
            return _Link(reader, curve, label) if reader.weights.shape[1] == len(layer.weights) else None
        return None

    def _only_reader(self, view: View) -> Step | None:
        readers = self._readers[view.buffer]
        return readers[0] if len(readers) == 1 and view.buffer.role == "scratch" and _is_whole(view) else None


def _centre(layer: Layer, form: Affine) -> np.ndarray:
    """What to subtract from each feature, such as air pressure, whose offset would take the others' bits.

    It costs a float subtraction, so it is zero unless some feature needs it. Clips lie on both sides of it.
    """
    middle, spread, influence = np.median(layer.seen, axis=0), layer.seen.std(axis=0), layer.influence()
    needed = (np.abs(middle) * influence).max() > 4 * (spread * influence).max()
    centre = np.where(needed & (np.abs(middle) > spread), middle, 0)
    return np.clip(centre, *form.source_bounds()).astype(np.float32)


def _powers(layer: Layer, size: int) -> np.ndarray:
    """Units in which every count matters alike, so the feature that matters most sets the exponent."""
    influence = layer.influence()
    powers = np.round(-np.log2(np.maximum(influence, influence.max() * _IDLE or 1)))
    return np.maximum(powers + layer.measured_in(2.0**powers).floor(size), FINEST_UNIT)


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
