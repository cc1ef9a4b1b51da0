"""Comparisons, choices and casts. A boolean is an integer that is 0 or 1."""

from collections.abc import Callable
from functools import partial
from operator import and_, ge, gt, le, lt, or_, xor

import numpy as np
from onnx import helper

from teeter.codegen.computation.builder import Value
from teeter.codegen.computation.expr import Expr, select
from teeter.codegen.computation.memory import FLOAT, c_type
from teeter.codegen.maths import basic
from teeter.codegen.operators.registry import OPERATORS, Node, operator

_TESTS: dict[str, Callable[..., Expr]] = {
    "And": and_,
    "Equal": Expr.equals,
    "Greater": gt,
    "GreaterOrEqual": ge,
    "IsInf": lambda x, detect_negative, detect_positive: (
        (x.equals(-np.inf) & detect_negative) | (x.equals(np.inf) & detect_positive)
    ),
    "IsNaN": basic.is_nan,
    "Less": lt,
    "LessOrEqual": le,
    "Not": lambda x: x ^ 1,
    "Or": or_,
    "Xor": xor,
}


def _test(function: Callable[..., Expr], node: Node, *inputs: Value) -> Value:
    return node.build.map(partial(function, **node.attributes), *inputs, dtype=np.dtype(bool))


OPERATORS.update({name: partial(_test, function) for name, function in _TESTS.items()})


@operator("Where")
def where(node: Node, condition: Value, yes: Value, no: Value) -> Value:
    return node.build.map(select, condition, yes, no, dtype=yes.dtype)


@operator("Cast", "CastLike")
def cast(node: Node, x: Value, like: Value | None = None) -> Value:
    dtype = helper.tensor_dtype_to_np_dtype(node["to"]) if like is None else like.dtype
    if dtype == x.dtype or isinstance(x, np.ndarray):
        return x.astype(dtype) if isinstance(x, np.ndarray) else x
    if c_type(dtype) == FLOAT:
        return node.build.map(basic.to_float, x, dtype=dtype)
    if dtype.kind == "b":
        return node.build.map(lambda x: x.equals(0) ^ 1, x, dtype=dtype)
    return node.build.map(lambda x: basic.wrap(basic.to_int(x), dtype), x, dtype=dtype)
