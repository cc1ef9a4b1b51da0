"""LSTM, GRU and RNN, unrolled over the sequence. A policy's is normally one step long."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from teeter.codegen.computation.builder import Builder, Value
from teeter.codegen.computation.expr import Expr, fma, select
from teeter.codegen.limits import Unsupported
from teeter.codegen.maths import basic, tables
from teeter.codegen.operators.activations import ACTIVATIONS
from teeter.codegen.operators.registry import OPERATORS, Node, constant

Activation = Callable[[Expr], Expr]

_ACTIVATIONS: dict[str, Callable[..., Expr]] = {
    **{name.lower(): function for name, function in ACTIVATIONS.items()},
    "affine": lambda x, alpha, beta: fma(x, alpha, beta),
    "scaledtanh": lambda x, alpha, beta: tables.tanh(x * beta) * alpha,
}
# The activations that the specification allows here, with the defaults of the parameters that each takes.
_PARAMETERS: dict[str, dict[str, float]] = {
    **{name: {} for name in ("relu", "tanh", "sigmoid", "softsign", "softplus")},
    "affine": {"alpha": 1, "beta": 0},
    "scaledtanh": {"alpha": 1, "beta": 1},
    "hardsigmoid": {"alpha": 0.2, "beta": 0.5},
    "leakyrelu": {"alpha": 0.01},
    "thresholdedrelu": {"alpha": 1},
    "elu": {"alpha": 1},
}


@dataclass(frozen=True)
class _Cell:
    """One direction of a layer."""

    node: Node
    w: np.ndarray
    r: np.ndarray
    w_bias: np.ndarray
    r_bias: np.ndarray
    peepholes: np.ndarray | None
    activations: list[Activation]

    @property
    def build(self) -> Builder:
        return self.node.build

    def gate(self, which: int, x: Expr) -> Expr:
        limit = self.node["clip"]
        return self.activations[which](x if limit is None else basic.clamp(x, -limit, limit))

    def sums(self, x: Value, h: Value, rows: slice = slice(None)) -> Value:
        """The input's and the state's products as one dense layer."""
        product = self.build.dense(self.build.join([x, h], -1), np.hstack([self.w[rows], self.r[rows]]))
        return self.build.add(product, self.w_bias[rows] + self.r_bias[rows])


def _rnn(cell: _Cell, x: Value, h: Value) -> list[Value]:
    return [cell.build.map(partial(cell.gate, 0), cell.sums(x, h))]


def _gru(cell: _Cell, x: Value, h: Value) -> list[Value]:
    build, size = cell.build, h.shape[-1]
    gates, hidden = slice(2 * size), slice(2 * size, None)
    update, reset = build.split(build.map(partial(cell.gate, 0), cell.sums(x, h, gates)), 2, -1)
    sums: Value
    if cell.node["linear_before_reset"]:
        remembered = build.add(build.dense(h, cell.r[hidden]), cell.r_bias[hidden])
        from_input = build.add(build.dense(x, cell.w[hidden]), cell.w_bias[hidden])
        sums = build.map(fma, reset, remembered, from_input)
    else:
        sums = cell.sums(x, build.map(Expr.__mul__, reset, h), hidden)
    return [build.map(lambda h, z, sums: fma(z, h, (1 - z) * cell.gate(1, sums)), h, update, sums)]


def _lstm(cell: _Cell, x: Value, h: Value, c: Value) -> list[Value]:
    build = cell.build
    into, out, forget, candidate = build.split(cell.sums(x, h), 4, -1)

    def gate(sums: Value, peephole: int, c: Value) -> Value:
        if cell.peepholes is not None:
            sums = build.map(fma, c, np.split(cell.peepholes, 3)[peephole], sums)
        return build.kept(build.map(partial(cell.gate, 0), sums))

    into = gate(into, 0, c)
    forget = build.map(lambda into: 1 - into, into) if cell.node["input_forget"] else gate(forget, 2, c)
    c = build.kept(
        build.map(lambda c, f, i, sums: fma(f, c, i * cell.gate(1, sums)), c, forget, into, candidate)
    )
    return [build.map(lambda c, out: cell.activations[2](c) * out, c, gate(out, 1, c)), c]


def _activations(node: Node, names: list[str]) -> Iterator[Activation]:
    given = {key: iter(node[f"activation_{key}"] or ()) for key in ("alpha", "beta")}
    for name in names:
        if name.lower() not in _PARAMETERS:
            raise Unsupported(f"the activation {name!r} is not defined")
        parameters = {key: next(given[key], default) for key, default in _PARAMETERS[name.lower()].items()}
        yield partial(_ACTIVATIONS[name.lower()], **parameters)


def _layer(
    step: Callable[..., list[Value]], defaults: list[str], node: Node, x: Value, *rest: Value | None
) -> list[Value]:
    build = node.build
    w, r, bias, lengths, initial_h, initial_c, peepholes = [*rest, *[None] * 7][:7]

    def time_first(value: Value) -> Value:
        return build.move(value, lambda x: x.swapaxes(0, 1)) if node["layout"] else value

    def part(value: Value, index: int) -> Value:
        return build.move(value, lambda x: x[index])

    assert w is not None and r is not None
    w, r, x = constant(w, "W"), constant(r, "R"), time_first(x)
    directions, (steps, batch, _), size = len(w), x.shape, r.shape[-1]
    biases = np.zeros((directions, 2 * w.shape[1]), w.dtype) if bias is None else constant(bias, "B")
    activations = list(_activations(node, node["activations"] or defaults * directions))
    zeros = np.zeros((directions, batch, size), x.dtype)
    initial = [
        zeros if value is None else time_first(value)
        for value in (initial_h, initial_c)[: 1 + (step is _lstm)]
    ]

    sequences, finals = [], []
    for direction in range(directions):
        peeping = None if peepholes is None else constant(peepholes, "P")[direction]
        own = activations[direction * len(defaults) :]
        w_bias, r_bias = np.split(biases[direction], 2)
        cell = _Cell(node, w[direction], r[direction], w_bias, r_bias, peeping, own)
        state, results = [part(value, direction) for value in initial], {}
        for time in reversed(range(steps)) if direction or node["direction"] == "reverse" else range(steps):
            fresh = [build.kept(value) for value in step(cell, part(x, time), *state)]
            results[time] = _if_running(build, lengths, time, fresh[0], zeros[0])
            state = [_if_running(build, lengths, time, *pair) for pair in zip(fresh, state, strict=True)]
        sequences.append(build.stack([results[time] for time in range(steps)], 0))
        finals.append([_if_running(build, lengths, 0, value, zeros[0]) for value in state])
    every = build.move(build.stack(sequences, 1), lambda y: y.transpose(2, 0, 1, 3) if node["layout"] else y)
    return [every, *(time_first(build.stack(values, 0)) for values in zip(*finals, strict=True))]


def _if_running(build: Builder, lengths: Value | None, time: int, yes: Value, no: Value) -> Value:
    """`yes` for the sequences that are longer than `time`."""
    if lengths is None or (isinstance(lengths, np.ndarray) and (lengths > time).all()):
        return yes
    column = build.reshape(lengths, (-1, 1))
    return build.kept(build.map(lambda yes, no, length: select(length > time, yes, no), yes, no, column))


OPERATORS.update(
    RNN=partial(_layer, _rnn, ["Tanh"]),
    GRU=partial(_layer, _gru, ["Sigmoid", "Tanh"]),
    LSTM=partial(_layer, _lstm, ["Sigmoid", "Tanh", "Tanh"]),
)
