"""Operators that only rearrange elements."""

import math

from teeter.codegen.builder import Tensor, Value
from teeter.codegen.operators.registry import Node, operator


@operator("Identity")
def identity(node: Node, x: Tensor) -> Value:
    return x


@operator("Flatten")
def flatten(node: Node, x: Tensor) -> Value:
    shape = math.prod(x.shape[: node["axis"]]), math.prod(x.shape[node["axis"] :])
    return node.build.move(x, lambda array: array.reshape(shape))
