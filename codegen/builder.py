"""Collects the steps of a program. Element-wise work stays pending until it is needed, and so fuses."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from teeter.codegen import expr
from teeter.codegen.expr import Expr
from teeter.codegen.memory import FLOAT, INT, Buffer, Shape, View
from teeter.codegen.program import Dense, Map, Step

MAX_ELEMENTS = 4_000_000  # in all of a model's weights, and in any one tensor
_MAX_DEPTH = 60  # of a fused expression


class Unsupported(Exception):
    """A node that cannot be compiled. The walk over the graph adds its name."""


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


def c_type(dtype: np.dtype) -> str:
    if dtype in (np.float32, np.float64):
        return FLOAT
    if dtype.kind in "biu":
        return INT
    raise Unsupported(f"{dtype} values are not supported; export the model in float32")


def check_size(shape: Shape) -> None:
    if math.prod(shape) > MAX_ELEMENTS:
        raise Unsupported(f"a tensor of shape {list(shape)} is past the limit of {MAX_ELEMENTS:,} elements")


def stored(view: View, dtype: np.dtype) -> Tensor:
    check_size(view.shape)
    return Tensor(expr.load(view), view.shape, dtype)


def narrowed(constant: np.ndarray) -> np.ndarray:
    """A constant as C holds it. Integers past 32 bits saturate, which keeps bounds and comparisons right."""
    if c_type(constant.dtype) == FLOAT:
        return np.asarray(constant, np.float32)
    return np.asarray(np.clip(constant.astype(np.float64), -(2**31), 2**31 - 1), np.int32)


class Builder:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.operator = ""  # the one being lowered, for labels

    def map(self, function: Callable[..., Expr], *values: Value, dtype: np.dtype | None = None) -> Tensor:
        """Apply `function` to the elements of `values`, broadcast together."""
        shape = np.broadcast_shapes(*(value.shape for value in values))
        check_size(shape)
        elements: list[Expr] = []
        pending: list[str] = []
        for value in values:
            if isinstance(value, Tensor):
                if value.size < math.prod(shape) or value.element.depth > _MAX_DEPTH:
                    self.view(value)
                pending += value.pending
            elements.append(value.element if isinstance(value, Tensor) else expr.constants(narrowed(value)))
        names = tuple(dict.fromkeys([*pending, self.operator]))
        return Tensor(function(*elements), shape, np.dtype(dtype or values[0].dtype), names)

    def view(self, value: Value) -> View:
        """Where `value` is in memory, computing it now if it is pending."""
        if isinstance(value, np.ndarray):
            return Buffer.constant(narrowed(value)).view(value.shape)
        if value.element.op != "load":
            self._store(value)
        view = value.element.value
        return View(view.buffer, np.broadcast_to(view.positions, value.shape))

    def write(self, target: View, value: Value) -> None:
        tensor = value if isinstance(value, Tensor) else self.map(lambda x: x, value)
        if target.positions.size:
            self.steps.append(Map("+".join(tensor.pending) or self.operator, target, tensor.element))

    def allocate(self, shape: Shape, dtype: np.dtype) -> View:
        check_size(shape)
        return Buffer(c_type(dtype), math.prod(shape)).view(shape)

    def move(self, value: Value, rearrange: Callable[[np.ndarray], np.ndarray]) -> Value:
        """Reorder, repeat or drop elements as `rearrange` does to an array. Nothing is copied."""
        if isinstance(value, np.ndarray):
            return np.asarray(rearrange(value))
        view = self.view(value)
        return stored(View(view.buffer, np.asarray(rearrange(view.positions))), value.dtype)

    def dense(self, x: Tensor, weights: np.ndarray) -> Tensor:
        """x @ weights.T, over the last axis of `x`."""
        if x.shape[-1:] != weights.shape[1:] or not weights.size:
            raise Unsupported(f"shapes {list(x.shape)} and {list(weights.T.shape)} cannot be multiplied")
        if not self.view(x).contiguous:
            self._store(x)
        target = self.allocate((*x.shape[:-1], len(weights)), x.dtype)
        target.buffer.holds_sums = True
        bias = np.zeros(len(weights), np.float32)
        step = Dense(self.operator, target, self.view(x), weights.astype(np.float32), bias)
        self.steps.append(step)
        return Tensor(expr.load(target), target.shape, x.dtype, producer=step)

    def _store(self, tensor: Tensor) -> None:
        target = self.allocate(tensor.shape, tensor.dtype)
        self.write(target, tensor)
        tensor.element, tensor.pending = expr.load(target), ()
