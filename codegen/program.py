"""A model as a straight list of steps over buffers: what lowering makes and the kernels print."""

from dataclasses import dataclass

import numpy as np

from teeter.codegen.expr import Expr
from teeter.codegen.memory import Buffer, View


@dataclass(eq=False)
class Map:
    """Store `value` in each element of `target`. The views that it loads are broadcast to that shape."""

    label: str
    target: View
    value: Expr

    def reads(self) -> list[Buffer]:
        return self.value.buffers()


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


Step = Map | Dense
