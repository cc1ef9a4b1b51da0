"""Element-wise arithmetic."""

from collections.abc import Callable
from functools import partial, reduce
from operator import add, and_, mul, neg, or_, sub, xor

import numpy as np

from teeter.codegen.computation.builder import Tensor, Value
from teeter.codegen.computation.expr import Expr, select
from teeter.codegen.maths import angles, basic, powers, tables
from teeter.codegen.operators.registry import OPERATORS, Node, operator

_FUNCTIONS: dict[str, Callable[..., Expr]] = {
    "Abs": abs,
    "Acos": angles.acos,
    "Acosh": powers.acosh,
    "Asin": angles.asin,
    "Asinh": powers.asinh,
    "Atan": angles.atan,
    "Atanh": powers.atanh,
    "BitwiseAnd": and_,
    "BitwiseNot": lambda x: x ^ -1,
    "BitwiseOr": or_,
    "BitwiseXor": xor,
    "Ceil": lambda x: -basic.floor(-x),
    "Cos": angles.cos,
    "Cosh": powers.cosh,
    "Erf": tables.erf,
    "Exp": powers.exp,
    "Expm1": powers.expm1,
    "Floor": basic.floor,
    "Log": powers.log,
    "Log1p": powers.log1p,
    "Mul": mul,
    "Neg": neg,
    "Reciprocal": lambda x: 1 / x,
    "Round": basic.nearest,
    "Sign": basic.sign,
    "Sin": angles.sin,
    "Sinh": powers.sinh,
    "Sqrt": powers.sqrt,
    "Sub": sub,
    "Tan": angles.tan,
}
_LARGEST_UNROLLED_POWER = 64


def _calculate(function: Callable[..., Expr], node: Node, *inputs: Value) -> Value:
    return node.build.map(lambda *x: basic.wrap(function(*x), inputs[0].dtype), *inputs)


def _combine(function: Callable[[Expr, Expr], Expr], node: Node, *inputs: Value) -> Value:
    return reduce(partial(_calculate, function, node), inputs)


OPERATORS.update({name: partial(_calculate, function) for name, function in _FUNCTIONS.items()})
OPERATORS.update(
    Sum=partial(_combine, add), Max=partial(_combine, basic.maximum), Min=partial(_combine, basic.minimum)
)


@operator("Add")
def add_two(node: Node, a: Value, b: Value) -> Value:
    if a.dtype.kind != "f":
        return _calculate(add, node, a, b)
    return node.build.add(*((a, b) if isinstance(a, Tensor) else (b, a)))


@operator("Mean")
def mean(node: Node, *inputs: Value) -> Value:
    return node.build.map(lambda total: total / len(inputs), _combine(add, node, *inputs))


@operator("Div")
def divide(node: Node, a: Value, b: Value) -> Value:
    # A division takes thirty instructions on the ESP32; the reciprocal may differ in the last bit.
    invertible = (
        isinstance(b, np.ndarray) and b.dtype.kind == "f" and ((abs(b) > 1e-30) & (abs(b) < 1e30)).all()
    )
    if invertible and not node.build.exact_division:
        return _calculate(mul, node, a, np.asarray(1 / np.asarray(b)))
    return _calculate(basic.divide, node, a, b)


@operator("Mod")
def modulo(node: Node, a: Value, b: Value) -> Value:
    return _calculate(basic.remainder if node["fmod"] else basic.modulo, node, a, b)


@operator("Pow")
def power(node: Node, base: Value, exponent: Value) -> Value:
    real = base.dtype.kind == "f"

    def raised(x: Expr, y: Expr) -> Expr:
        known = float(y.value) if y.op == "literal" else np.nan
        if known.is_integer() and abs(known) <= _LARGEST_UNROLLED_POWER and (real or known >= 0):
            product = powers.whole_power(x, abs(int(known)))
            return product if known >= 0 else 1 / product
        if real and abs(known) == 0.5:
            return powers.sqrt(x) if known > 0 else 1 / powers.sqrt(x)
        result = powers.power(basic.to_float(x), basic.to_float(y))
        if real:
            return result
        whole = basic.nearest(result)  # a result just short of an integer must not be truncated
        return basic.to_int(select(abs(whole - result) < abs(result) * 1e-5, whole, result))

    return _calculate(raised, node, base, exponent)


@operator("Clip")
def clip(node: Node, x: Value, low: Value | None = None, high: Value | None = None) -> Value:
    for name, bound, limit in (("min", low, basic.at_least), ("max", high, basic.at_most)):
        if bound is None and node[name] is not None:
            bound = np.asarray(node[name], x.dtype)
        if bound is not None:
            x = node.build.map(limit, x, bound)
    return x
