"""A model as a straight list of steps over buffers: what lowering makes and the kernels print."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from teeter.codegen.computation.expr import Expr
from teeter.codegen.computation.memory import Buffer, Shape, View
from teeter.codegen.computation.ports import Ports


@dataclass(eq=False)
class Map:
    """Store `value` in each element of `target`. The views that it loads are broadcast to that shape."""

    label: str
    target: View
    value: Expr

    def reads(self) -> list[Buffer]:
        return self.value.buffers()


@dataclass(eq=False)
class Reduce:
    """Combine `value` over those axes of `shape` along which `target` has only one element."""

    label: str
    target: View
    value: Expr
    shape: Shape
    combine: Callable[[Expr, Expr], Expr]
    initial: Expr

    def reads(self) -> list[Buffer]:
        return self.value.buffers()

    def axes(self) -> tuple[int, ...]:
        return tuple(axis for axis, size in enumerate(self.shape) if size != self.target.shape[axis])


@dataclass(eq=False)
class Dense:
    """target = source @ weights.T + bias, for each row of `source`. Both views are contiguous."""

    label: str
    target: View
    source: View
    weights: np.ndarray
    bias: np.ndarray
    relu: bool = False

    def reads(self) -> list[Buffer]:
        return [self.source.buffer]

    @property
    def description(self) -> str:
        outputs, inputs = self.weights.shape
        return f"{self.label} {inputs}x{outputs}"

    def rows(self, part: slice) -> "Dense":
        """The layer for some of the outputs."""
        target = View(self.target.buffer, self.target.positions[..., part])
        return replace(self, target=target, weights=self.weights[part], bias=self.bias[part])


@dataclass(eq=False, kw_only=True)
class IntegerDense(Dense):
    """int16 inputs and 32-bit sums. Both are in steps of 2**`exponent`, so the bias is shifted down by it."""

    exponent: View  # one number, which is never negative

    def reads(self) -> list[Buffer]:
        return [self.source.buffer, self.exponent.buffer]


Step = Map | Reduce | Dense


@dataclass(frozen=True)
class Computation:
    ports: Ports
    steps: list[Step]


def without_dead_steps(steps: list[Step]) -> list[Step]:
    """Drop those whose results reach no port, such as one that is needed only for its shape."""
    needed: set[Buffer] = set()
    kept = []
    for step in reversed(steps):
        if step.target.buffer.role == "port" or step.target.buffer in needed:
            needed.update(step.reads())
            kept.append(step)
    return kept[::-1]
