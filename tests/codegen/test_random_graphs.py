"""Seeded random graphs against onnxruntime, in the opsets that the node tests no longer cover too."""

import numpy as np
import onnx.parser
import pytest
from compiler_models import make_model
from onnx.helper import make_node

from teeter.codegen.checking.float64 import Float64
from teeter.codegen.checking.harness import run_on_host
from teeter.codegen.checking.reference import Reference
from teeter.codegen.checking.samples import draw
from teeter.codegen.compiler import compile_model


class Graph:
    """Grows by one random operator at a time, on any earlier value."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.opset = 9 + seed % 16
        self.inputs = {
            f"x{i}": self.random.integers(1, 8, self.random.integers(1, 4)).tolist() for i in range(2)
        }
        self.values = {name: np.zeros(shape) for name, shape in self.inputs.items()}  # for their shapes
        self.nodes, self.constants = [], {}

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def constant(self, value):
        self.constants[name := f"c{len(self.constants)}"] = value
        return name

    def weights(self, *shape):
        return self.constant(self.random.normal(0, 0.6, shape).astype(np.float32))

    def add(self, operator, inputs, like, moved_in=99, settings=(), **attributes):
        """`settings` are attributes before the opset `moved_in`, and inputs from then on."""
        for name, value in dict(settings).items():
            if self.opset >= moved_in:
                inputs = [
                    *inputs,
                    self.constant(np.asarray(value, np.float32 if operator == "Clip" else np.int64)),
                ]
            else:
                attributes[name] = value
        self.nodes.append(make_node(operator, inputs, [name := f"v{len(self.nodes)}"], **attributes))
        self.values[name] = np.zeros(np.shape(like))
        return name

    def grow(self):
        name = self.pick([*self.values, *list(self.values)[-2:] * 4])
        x = self.values[name]
        axis = int(self.random.integers(x.ndim))
        self.pick([self.unary, self.binary, self.dense, self.move, self.reduce])(name, x, axis)

    def unary(self, name, x, axis):
        self.add(
            self.pick(["Relu", "Tanh", "Sigmoid", "Elu", "Selu", "LeakyRelu", "Softplus", "Abs", "Sin"]),
            [name],
            x,
        )
        self.add("Clip", [name], x, 11, {"min": -0.5, "max": 2.0})

    def binary(self, name, x, axis):
        others = [other for other, y in self.values.items() if y.shape == x.shape[x.ndim - y.ndim :]]
        broadcast = [size if self.random.random() < 0.6 else 1 for size in x.shape[axis:]]
        operands = self.random.permutation([name, self.pick([self.pick(others), self.weights(*broadcast)])])
        self.add(self.pick(["Add", "Sub", "Mul", "Max", "Min"]), operands.tolist(), x)

    def dense(self, name, x, axis):
        width, flipped = int(self.random.integers(1, 30)), int(self.random.integers(2))
        y = np.zeros((*x.shape[:-1], width))
        if x.ndim == 2:
            weights = self.weights(*(x.shape[1], width)[:: -1 if flipped else 1])
            bias = self.weights(*self.pick([(), (width,), y.shape]))
            name = self.add("Gemm", [name, weights, bias], y, transB=flipped, alpha=0.5, beta=2.0)
        else:
            name = self.add("MatMul", [name, self.weights(x.shape[-1], width)], y)
        for operator in self.random.permutation(["Add", "Relu"]):
            name = self.add(operator, [name, self.weights(width)] if operator == "Add" else [name], y)

    def move(self, name, x, axis):
        order, start = self.random.permutation(x.ndim).tolist(), int(self.random.integers(x.shape[axis]))
        indices = self.random.integers(x.shape[axis], size=5)
        name = self.add("Transpose", [name], x := x.transpose(order), perm=order)
        axis = order.index(axis)
        cut = {"starts": [start], "ends": [2**62], "axes": [axis]}
        tail = self.add("Slice", [name], y := np.delete(x, range(start), axis), 10, cut)
        picked = self.add("Gather", [name, self.constant(indices)], z := x.take(indices, axis), axis=axis)
        self.add("Concat", [tail, picked], np.concatenate([y, z], axis), axis=axis)
        self.add("Flatten", [name], x.reshape(int(np.prod(x.shape[:axis])), -1), axis=axis)

    def reduce(self, name, x, axis):
        operator = self.pick(["ReduceSum", "ReduceMean", "ReduceMax", "ReduceL2", "ReduceLogSumExp"])
        y = x.sum(axis, keepdims=True)
        total = self.add(operator, [name], y, 13 if operator == "ReduceSum" else 18, {"axes": [axis]})
        self.add(self.pick(["Softmax", "LogSoftmax"]), [self.add("Sub", [name, total], x)], x, axis=axis)


def assert_matches_onnxruntime(model, **options):
    compiled = compile_model(model, **options)
    inputs, reference = draw(compiled.computation, np.random.default_rng(0), 50, 0.3, 2), Reference(compiled)
    assert reference.name == "onnxruntime"
    actual, expected = run_on_host(compiled, inputs), reference.run(inputs)
    ports = compiled.ports.results
    exact = Float64(compiled.simplified.model, compiled.ports).run(inputs, [port.name for port in ports])
    for port in ports:
        wanted = expected[port.identifier]
        for found in (actual[port.identifier], exact[port.name].reshape(wanted.shape)):
            np.testing.assert_allclose(found, wanted, atol=1e-5 * max(np.abs(wanted).max(), 1))


@pytest.mark.parametrize("seed", range(48))
def test_random_graph(seed):
    graph = Graph(seed)
    for _ in range(8):
        graph.grow()
    names = [name for name, value in graph.values.items() if value.size < 500 and name not in graph.inputs]
    outputs = list(dict.fromkeys([names[-1], *graph.random.choice(names, 4).tolist()]))
    assert_matches_onnxruntime(
        make_model(graph.nodes, graph.inputs, outputs, graph.constants, graph.opset), detect_state=False
    )


@pytest.mark.parametrize("seed", range(18))
def test_random_recurrent_layer(seed):
    graph = Graph(seed)
    operator, gates, functions = (("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3))[seed % 3]
    direction = graph.pick(["forward", "reverse", "bidirectional"])
    sides, size = 1 + (direction == "bidirectional"), 5
    attributes = {"direction": direction, "hidden_size": size, "clip": graph.pick([None, 0.8])}
    attributes |= {"GRU": {"linear_before_reset": seed % 2}, "LSTM": {"input_forget": seed % 2}}.get(
        operator, {}
    )
    if seed >= 9:
        attributes["activations"] = ["HardSigmoid", "Softsign", "Relu"][:functions] * sides
        attributes |= {"activation_alpha": [0.3, 0.4][:sides], "activation_beta": [0.5, 0.6][:sides]}
    names = ["x", graph.weights(sides, gates * size, 3), graph.weights(sides, gates * size, size)]
    names += [graph.pick(["", graph.weights(sides, 2 * gates * size)])]
    names += [graph.pick(["", graph.constant(np.int32([4, 2]))]), graph.pick(["", "h"])]
    names += ["c", graph.pick(["", graph.weights(sides, 3 * size)])] * (operator == "LSTM")
    outputs = ["y", "last_h", "last_c"][: 2 + (operator == "LSTM")]
    inputs = {"x": [4, 2, 3], "h": [sides, 2, size], "c": [sides, 2, size]}
    node = make_node(operator, names, outputs, **attributes)
    assert_matches_onnxruntime(make_model([node], inputs, outputs, graph.constants, 14), detect_state=False)


def test_sequences_branches_and_local_functions():
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 18, "local": 1]>
        graph (float[batch, 6] x) => (float[?, ?] y) <int64 two = {2}, int64 last = {-1}, int64 six = {6}> {
            parts = SplitToSequence <axis = 1> (x, two)
            end = SequenceAt(parts, last)
            doubled = local.twice(end)
            size = Size(x)
            single = Equal(size, six)
            chosen = If(single) <
                then_branch = yes () => (float[?, ?] a) { a = Tanh(doubled) },
                else_branch = no () => (float[?, ?] b) { b = Neg(end) }
            >
            both = SequenceConstruct(chosen, end)
            y = ConcatFromSequence <axis = 1> (both)
        }
        <domain: "local", opset_import: ["": 18]>
        twice (p) => (q) { q = Add(p, p) }
    """)
    assert_matches_onnxruntime(model)
