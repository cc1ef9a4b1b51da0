"""Run a computation in NumPy, on many samples at once, to see the values inside it."""

from collections.abc import Callable

import numpy as np

from teeter.codegen.computation.expr import PRIMITIVES, Expr
from teeter.codegen.computation.memory import NUMPY_TYPES, Buffer, View
from teeter.codegen.computation.steps import Dense, IntegerDense, Map, Step


def evaluate(
    value: Expr, load: Callable[[View], np.ndarray], look_up: Callable[[Buffer, np.ndarray], np.ndarray]
) -> np.ndarray:
    known: dict[Expr, np.ndarray] = {}
    for node in value.nodes():
        arguments = [known[argument] for argument in node.args]
        if node.op == "literal":
            known[node] = node.value
        elif node.op == "load":
            known[node] = load(node.value).astype(NUMPY_TYPES[node.type], copy=False)
        elif node.op == "row":
            known[node] = arguments[0]
        elif node.op == "column":
            found = look_up(node.args[0].value, arguments[0] + node.value)
            known[node] = found.astype(NUMPY_TYPES[node.type])
        else:
            with np.errstate(all="ignore"):
                known[node] = np.asarray(PRIMITIVES[node.op].meaning(*arguments), NUMPY_TYPES[node.type])
    return known[value]


class Machine:
    """The contents of each buffer. The last axis of every array runs over the samples."""

    def __init__(self, samples: int) -> None:
        self.samples = samples
        self._memory: dict[Buffer | str, np.ndarray] = {}

    def contents(self, buffer: Buffer) -> np.ndarray:
        if buffer.data is not None:
            return np.broadcast_to(buffer.data[:, None], (buffer.size, self.samples))
        key = buffer.name if buffer.role == "port" else buffer
        if key not in self._memory:
            self._memory[key] = np.zeros((buffer.size, self.samples), NUMPY_TYPES[buffer.type])
        return self._memory[key]

    def read(self, view: View) -> np.ndarray:
        return self.contents(view.buffer)[view.positions]

    def run(self, step: Step) -> None:
        self.contents(step.target.buffer)[step.target.positions] = self._result(step)

    def _result(self, step: Step) -> np.ndarray:
        if isinstance(step, Dense):
            weights, bias = step.weights, step.bias[:, None]
            if isinstance(step, IntegerDense):  # float64 holds its sums exactly, and multiplies faster
                weights, bias = weights.astype(np.float64), bias >> np.minimum(self.read(step.exponent), 31)
            sums = weights @ self.read(step.source) + bias
            return np.maximum(sums, 0) if step.relu else sums
        values = evaluate(step.value, self.read, self._look_up)
        if isinstance(step, Map):
            return values
        axes = step.axes()
        terms = np.moveaxis(np.broadcast_to(values, (*step.shape, self.samples)), axes, range(len(axes)))

        def combine(*pair: np.ndarray) -> np.ndarray:
            operands = (Expr("literal", step.value.type, value=x) for x in pair)
            return evaluate(step.combine(*operands), self.read, self._look_up)

        # In halves, which takes few calls of NumPy.
        terms = terms.reshape(-1, *step.target.shape, self.samples)
        while (half := len(terms) // 2) > 0:
            terms = np.concatenate([combine(terms[:half], terms[half : 2 * half]), terms[2 * half :]])
        return combine(step.initial.value, terms[0])

    def _look_up(self, buffer: Buffer, positions: np.ndarray) -> np.ndarray:
        return self.contents(buffer)[positions, np.arange(self.samples)]
