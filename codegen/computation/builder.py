"""Collects the steps of a computation. Element-wise work stays pending until it is needed, and so fuses."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from teeter.codegen.computation import expr
from teeter.codegen.computation.expr import Expr
from teeter.codegen.computation.memory import FLOAT, Buffer, Shape, View, c_type
from teeter.codegen.computation.steps import Dense, Map, Reduce, Step
from teeter.codegen.limits import MAX_NODES, MAX_WORK, Unsupported, check_size

_MAX_OPERATIONS = 40  # an expression longer than this is stored, not fused further


@dataclass(eq=False)
class Tensor:
    """A value known only at run time. `dtype` is the model's; C holds it as float or int32_t."""

    element: Expr
    shape: Shape
    dtype: np.dtype
    pending: tuple[str, ...] = ()  # the operators that `element` has yet to compute
    producer: Dense | None = None  # set while nothing else reads that step's result

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


Value = Tensor | np.ndarray


@dataclass(frozen=True)
class TensorList:
    """An ONNX sequence, whose length is known when compiling."""

    items: list[Value]


def stored(view: View, dtype: np.dtype) -> Tensor:
    check_size(view.shape)
    return Tensor(expr.load(view), view.shape, dtype)


def narrowed(constant: np.ndarray) -> np.ndarray:
    """A constant as C holds it. Integers past 32 bits saturate, which keeps bounds and comparisons right."""
    if c_type(constant.dtype) == FLOAT:
        return np.asarray(constant, np.float32)
    return np.asarray(np.clip(constant.astype(np.float64), -(2**31), 2**31 - 1), np.int32)


class Builder:
    def __init__(self, exact_division: bool) -> None:
        self.exact_division = exact_division  # set if the graph rounds or compares, where a last bit shows
        self.steps: list[Step] = []
        self._work = 0
        self.operator = ""  # the one being lowered, for labels

    def map(self, function: Callable[..., Expr], *values: Value, dtype: np.dtype | None = None) -> Tensor:
        """Apply `function` to the elements of `values`, broadcast together."""
        shape = np.broadcast_shapes(*(value.shape for value in values))
        check_size(shape)
        elements: list[Expr] = []
        pending: list[str] = []
        for value in values:
            if isinstance(value, Tensor):
                if value.size < math.prod(shape) or len(value.element.nodes()) > _MAX_OPERATIONS:
                    self.view(value)
                pending += value.pending
            elements.append(value.element if isinstance(value, Tensor) else expr.constants(narrowed(value)))
        names = tuple(dict.fromkeys([*pending, self.operator]))
        return Tensor(function(*elements), shape, np.dtype(dtype or values[0].dtype), names)

    def reduce(
        self, combine: Callable[[Expr, Expr], Expr], initial: np.ndarray, x: Value, axes: Sequence[int]
    ) -> Value:
        """Combine the elements along `axes`, which are kept with a size of one."""
        reduced = normalize_axis_tuple(tuple(axes), x.ndim)
        shape = tuple(1 if axis in reduced else size for axis, size in enumerate(x.shape))
        if not x.size or shape == x.shape:
            return x if x.size else np.full(shape, initial)
        terms, target = self.map(lambda x: x, x), self._allocate(shape, x.dtype)
        first = expr.constants(narrowed(initial))
        self._append(Reduce("+".join(terms.pending), target, terms.element, x.shape, combine, first))
        return stored(target, x.dtype)

    def sum(self, x: Value, axes: Sequence[int]) -> Value:
        return self.reduce(Expr.__add__, np.zeros((), x.dtype), x, axes)

    def dense(self, x: Value, weights: np.ndarray) -> Tensor:
        """x @ weights.T, over the last axis of `x`."""
        if x.shape[-1:] != weights.shape[1:] or not weights.size:
            raise Unsupported(f"shapes {list(x.shape)} and {list(weights.T.shape)} cannot be multiplied")
        source, target = self.contiguous(x), self._allocate((*x.shape[:-1], len(weights)), x.dtype)
        target.buffer.holds_sums = True
        step = Dense(self.operator, target, source, narrowed(weights), np.zeros(len(weights), np.float32))
        self._append(step)
        return Tensor(expr.load(target), target.shape, x.dtype, producer=step)

    def add(self, x: Value, bias: Value) -> Value:
        """x + bias, within the dense layer that makes `x` where that is possible."""
        layer = x.producer if isinstance(x, Tensor) else None
        fits_a_row = bias.size == 1 or (bias.size,) == bias.shape[-1:] == x.shape[-1:]
        per_output = bias.ndim <= x.ndim and fits_a_row
        if layer and not layer.relu and isinstance(bias, np.ndarray) and per_output:
            layer.bias = narrowed(layer.bias + bias.ravel())
            return x
        return self.map(Expr.__add__, x, bias)

    def move(self, value: Value, rearrange: Callable[[np.ndarray], np.ndarray]) -> Value:
        """Reorder, repeat or drop elements as `rearrange` does to an array. Nothing is copied."""
        if isinstance(value, np.ndarray):
            return np.asarray(rearrange(value))
        view = self.view(value)
        return stored(View(view.buffer, np.asarray(rearrange(view.positions))), value.dtype)

    def reshape(self, value: Value, shape: Shape) -> Value:
        return self.move(value, lambda x: x.reshape(shape))

    def broadcast(self, value: Value, shape: Shape) -> Value:
        check_size(shape)
        return self.move(value, lambda x: np.broadcast_to(x, shape))

    def take(self, value: Value, flat_positions: np.ndarray) -> Value:
        return self.move(value, lambda x: np.take(x, flat_positions))

    def split(self, value: Value, edges: int | list[int], axis: int) -> list[Value]:
        """As `numpy.split`."""
        runs = np.split(np.arange(value.shape[axis]), edges)
        return [self.move(value, partial(np.take, indices=run, axis=axis)) for run in runs]

    def join(self, parts: Sequence[Value], axis: int) -> Value:
        parts = [part for part in parts if part.size] or parts
        if len(parts) == 1:
            return self.reshape(parts[0], parts[0].shape)
        if all(isinstance(part, np.ndarray) for part in parts):
            return np.concatenate([np.asarray(part) for part in parts], axis)
        edges = np.cumsum([part.shape[axis] for part in parts])
        shape = list(parts[0].shape)
        shape[axis] = int(edges[-1])
        whole = self._allocate(tuple(shape), parts[0].dtype)
        for part, positions in zip(parts, np.split(whole.positions, edges[:-1], axis), strict=True):
            if part.shape != positions.shape:
                raise Unsupported(f"shapes {list(parts[0].shape)} and {list(part.shape)} cannot be joined")
            self.write(View(whole.buffer, positions), part)
        return stored(whole, parts[0].dtype)

    def stack(self, parts: Sequence[Value], axis: int) -> Value:
        return self.join([self.move(part, lambda x: np.expand_dims(x, axis)) for part in parts], axis)

    def kept(self, value: Value) -> Value:
        """`value`, computed once for several readers, none of which may then alter its layer."""
        if isinstance(value, Tensor):
            self.view(value)
            value.producer = None
        return value

    def view(self, value: Value) -> View:
        """Where `value` is in memory, computing it now if it is pending."""
        if isinstance(value, np.ndarray):
            return Buffer.constant(narrowed(value)).view(value.shape)
        if value.element.op != "load":
            value.element, value.pending = expr.load(self.copy(value)), ()
        view = value.element.value
        return View(view.buffer, np.broadcast_to(view.positions, value.shape))

    def contiguous(self, value: Value) -> View:
        view = self.view(value)
        return view if view.contiguous else self.copy(value)

    def copy(self, value: Value) -> View:
        target = self._allocate(value.shape, value.dtype)
        self.write(target, value)
        return target

    def write(self, target: View, value: Value) -> None:
        tensor = value if isinstance(value, Tensor) else self.map(lambda x: x, value)
        self._append(Map("+".join(tensor.pending) or self.operator, target, tensor.element))

    def _allocate(self, shape: Shape, dtype: np.dtype) -> View:
        check_size(shape)
        return Buffer(c_type(dtype), math.prod(shape)).view(shape)

    def _append(self, step: Step) -> None:
        if len(self.steps) == MAX_NODES:
            raise Unsupported(f"the program is past the limit of {MAX_NODES:,} steps")
        outputs = math.prod(step.shape if isinstance(step, Reduce) else step.target.shape)
        self._work += outputs * (step.weights.shape[1] if isinstance(step, Dense) else 1)
        if self._work > MAX_WORK:
            raise Unsupported(f"the program is past the limit of {MAX_WORK:,} operations in a call")
        if outputs:
            self.steps.append(step)
