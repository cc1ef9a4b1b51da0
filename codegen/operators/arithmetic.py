"""Element-wise arithmetic and activations."""

import numpy as np

from teeter.codegen import maths
from teeter.codegen.builder import Tensor, Value
from teeter.codegen.operators.linear import add_bias
from teeter.codegen.operators.registry import Node, operator


@operator("Add")
def add(node: Node, a: Value, b: Value) -> Value:
    return add_bias(node.build, *((a, b) if isinstance(a, Tensor) else (b, a)))


@operator("Sub")
def subtract(node: Node, a: Value, b: Value) -> Value:
    return node.build.map(lambda x, y: x - y, a, b)


@operator("Mul")
def multiply(node: Node, a: Value, b: Value) -> Value:
    return node.build.map(lambda x, y: x * y, a, b)


@operator("Div")
def divide(node: Node, a: Value, b: Value) -> Value:
    if isinstance(b, np.ndarray) and ((np.abs(b) > 1e-30) & (np.abs(b) < 1e30)).all():
        return multiply(node, a, np.asarray(1 / b))  # a division takes thirty instructions on the ESP32
    return node.build.map(lambda x, y: x / y, a, b)


@operator("Clip")
def clip(node: Node, x: Value, low: Value | None = None, high: Value | None = None) -> Value:
    for name, bound, limit in (("min", low, maths.at_least), ("max", high, maths.at_most)):
        if bound is None and node[name] is not None:
            bound = np.asarray(node[name], x.dtype)
        if bound is not None:
            x = node.build.map(limit, x, bound)
    return x


@operator("Relu")
def relu(node: Node, x: Tensor) -> Value:
    if x.producer:
        x.producer.relu = True
        x.producer.label += "+Relu"
        return x
    return node.build.map(lambda x: maths.at_least(x, 0), x)


@operator("Tanh")
def tanh(node: Node, x: Tensor) -> Value:
    return node.build.map(maths.tanh, x)
