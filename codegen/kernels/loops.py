"""Element-wise loops. Several elements are in flight at once, to hide the latency of float arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from teeter.codegen.expr import PRIMITIVES, Expr
from teeter.codegen.kernels.code import Kernel, Operation, number
from teeter.codegen.memory import FLOAT, Buffer, Shape, View
from teeter.codegen.program import Map

_LONG_EXPRESSION = 28  # operations, past which four elements at once would spill registers


@dataclass(frozen=True)
class _Axis:
    size: int
    strides: dict[str, int]  # by pointer


class _Nest:
    """Loops over `shape` in which one pointer follows each view."""

    def __init__(self, kernel: Kernel, shape: Shape, value: Expr, target: View) -> None:
        self.kernel, self.shape = kernel, shape
        self.nodes = value.nodes()
        self.strides: dict[str, Shape] = {}
        self.pointers: dict[Expr, str] = {}
        self.tables: dict[Buffer, str] = {}
        self._follow(target, "y")
        for node in self.nodes:
            if node.op == "load":
                self.pointers[node] = self._follow(node.value, f"x{len(self.pointers)}")
            elif node.op == "row":
                self._table(node.value)

    def _table(self, buffer: Buffer) -> str:
        if buffer not in self.tables:
            self.tables[buffer] = self.kernel.argument(f"table{len(self.tables)}", buffer)
        return self.tables[buffer]

    def _follow(self, view: View, name: str) -> str:
        if view.strides() is None:  # irregular, so a pointer follows a list of its positions instead
            self._table(view.buffer)
            view, name = Buffer.constant(view.positions, "positions").view(view.shape), f"{name}_at"
        spread = View(view.buffer, np.broadcast_to(view.positions, self.shape))
        self.strides[name] = spread.strides() or ()
        return self.kernel.argument(name, view.buffer, view.start, written=name == "y")

    def axes(self, numbers: Sequence[int]) -> list[_Axis]:
        """Those axes, with neighbours merged where every pointer runs straight on. Never empty."""
        merged: list[_Axis] = []
        for axis in (axis for axis in numbers if self.shape[axis] > 1):
            size, strides = self.shape[axis], {name: steps[axis] for name, steps in self.strides.items()}
            if merged and merged[-1].strides == {name: stride * size for name, stride in strides.items()}:
                size *= merged.pop().size
            merged.append(_Axis(size, strides))
        return merged or [_Axis(1, dict.fromkeys(self.strides, 0))]

    def advance(self, axis: _Axis, elements: int, inner: _Axis | None = None) -> None:
        """Move along `axis`, from the end of a run along `inner`."""
        for name, stride in axis.strides.items():
            self.kernel.advance(name, stride * elements - (inner.size * inner.strides[name] if inner else 0))

    def compute(self, axis: _Axis, lanes: int) -> list[str]:
        """Evaluate the next `lanes` elements along `axis`, a statement of each in turn."""
        names: list[dict[Expr, str]] = [{} for _ in range(lanes)]
        for index, node in enumerate(self.nodes):
            for lane, known in enumerate(names):
                if node.op == "literal":
                    text = number(node.value)
                    known[node] = f"({text})" if text.startswith("-") else text
                    continue
                known[node] = name = f"{'abcd'[lane]}{index}"
                sources = tuple(known[argument] for argument in node.args)
                text, kinds = self._statement(node, sources, axis, lane)
                space = "" if node.type.endswith("*") else " "
                operations = (Operation(kind, name, sources) for kind in kinds)
                self.kernel.add(f"{node.type}{space}{name} = {text};", *operations)
        return [known[self.nodes[-1]] for known in names]

    def _statement(self, node: Expr, sources: Sequence[str], axis: _Axis, lane: int) -> tuple[str, list[str]]:
        loading = "fload" if node.type == FLOAT else "iload"
        if node.op == "load":
            pointer = self.pointers[node]
            text = f"{pointer}[{lane * axis.strides[pointer]}]"
            if pointer.endswith("_at"):
                return f"{self.tables[node.value.buffer]}[{text}]", ["iload", "alu", loading]
            return text, [loading]
        if node.op == "row":
            return f"{self.tables[node.value]} + {sources[0]}", ["alu"]
        if node.op == "column":
            return f"{sources[0]}[{node.value}]", [loading]
        primitive = PRIMITIVES[node.op]
        return primitive.text.format(*sources), [primitive.cost]


def map_kernel(step: Map) -> Kernel:
    kernel = Kernel("map")
    nest = _Nest(kernel, step.target.shape, step.value, step.target)
    lanes = 4 if sum(node.op != "literal" for node in nest.nodes) <= _LONG_EXPRESSION else 2

    def run(axis: _Axis, *inner: _Axis) -> None:
        if inner:
            with kernel.loop(axis.size):
                run(*inner)
                nest.advance(axis, 1, inner[0])
            return
        for count, width in ((axis.size // lanes, lanes), (1, axis.size % lanes)):
            if count * width:
                with kernel.loop(count):
                    for lane, result in enumerate(nest.compute(axis, width)):
                        text = f"y[{lane * axis.strides['y']}] = {result};"
                        kernel.add(text, Operation("store", None, (result,)))
                    nest.advance(axis, width)

    run(*nest.axes(range(len(nest.shape))))
    return kernel
