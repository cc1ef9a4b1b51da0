"""Activation functions. Each takes an element, and then its operator's attributes by name."""

import math
from collections.abc import Callable
from functools import partial

from teeter.codegen.computation.builder import Tensor, Value
from teeter.codegen.computation.expr import Expr, fma, select
from teeter.codegen.limits import Unsupported
from teeter.codegen.maths import basic, powers, tables
from teeter.codegen.operators.registry import OPERATORS, Node, operator


def _gelu(x: Expr, approximate: str) -> Expr:
    if approximate == "none":
        return x * fma(tables.erf(x * 0.5**0.5), 0.5, 0.5)
    if approximate == "tanh":
        return x * fma(tables.tanh(x * fma(x * x, 0.044715, 1) * (2 / math.pi) ** 0.5), 0.5, 0.5)
    raise Unsupported(f"approximate={approximate!r} is not defined")


def _hard_sigmoid(x: Expr, alpha: float, beta: float) -> Expr:
    return basic.clamp(fma(x, alpha, beta), 0, 1)


def _leaky_relu(x: Expr, alpha: float | Expr) -> Expr:
    return select(x < 0, x * alpha, x)


ACTIVATIONS: dict[str, Callable[..., Expr]] = {
    "Celu": lambda x, alpha: select(x < 0, powers.expm1(x * (1 / alpha)) * alpha, x),
    "Elu": tables.elu,
    "Gelu": _gelu,
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": lambda x: x * _hard_sigmoid(x, 1 / 6, 0.5),
    "LeakyRelu": _leaky_relu,
    "Mish": lambda x: x * tables.tanh(powers.softplus(x)),
    "PRelu": _leaky_relu,
    "Relu": lambda x: basic.at_least(x, 0),
    "Selu": lambda x, alpha, gamma: tables.elu(x, alpha) * gamma,
    "Shrink": lambda x, bias, lambd: select(x < -lambd, x + bias, select(x <= lambd, 0, x - bias)),
    "Sigmoid": tables.sigmoid,
    "Softplus": powers.softplus,
    "Softsign": lambda x: x / (abs(x) + 1),
    "Swish": lambda x, alpha: x * tables.sigmoid(x if alpha == 1 else x * alpha),
    "Tanh": tables.tanh,
    "ThresholdedRelu": lambda x, alpha: select(x <= alpha, 0, x),
}


def _activate(name: str, node: Node, *inputs: Value) -> Value:
    return node.build.map(partial(ACTIVATIONS[name], **node.attributes), *inputs)


OPERATORS.update({name: partial(_activate, name) for name in ACTIVATIONS})


@operator("Relu")
def relu(node: Node, x: Tensor) -> Value:
    if not x.producer or x.producer.relu:
        return _activate("Relu", node, x)
    x.producer.relu = True
    x.producer.label += "+Relu"
    return x


@operator("SwiGLU")
def swiglu(node: Node, gate: Value, value: Value) -> Value:
    return node.build.map(Expr.__mul__, _activate("Swish", node, gate), value)


@operator("GeGLU")
def geglu(node: Node, gate: Value, value: Value) -> Value:
    return node.build.map(Expr.__mul__, _activate("Gelu", node, gate), value)
