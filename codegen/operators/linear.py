"""Matrix products."""

import numpy as np

from teeter.codegen.builder import Builder, Tensor, Unsupported, Value
from teeter.codegen.operators.registry import Node, constant, operator


def add_bias(build: Builder, x: Value, bias: Value) -> Value:
    """x + bias, within the dense layer that makes `x` where that is possible."""
    layer = x.producer if isinstance(x, Tensor) else None
    per_output = (
        bias.ndim <= x.ndim and bias.size in (1, *x.shape[-1:]) and bias.size in (1, *bias.shape[-1:])
    )
    if layer and not layer.relu and isinstance(bias, np.ndarray) and per_output:
        layer.bias = (layer.bias + bias.ravel()).astype(np.float32)
        return x
    return build.map(lambda a, b: a + b, x, bias)


@operator("MatMul")
def matmul(node: Node, a: Value, b: Value) -> Value:
    if not isinstance(a, Tensor) or b.ndim != 2:
        raise Unsupported("only a product with one constant matrix on the right is supported")
    return node.build.dense(a, constant(b, "B").T)


@operator("Gemm")
def gemm(node: Node, a: Value, b: Value, c: Value | None = None) -> Value:
    a, b = (
        node.build.move(x, np.transpose) if node[flag] else x for x, flag in ((a, "transA"), (b, "transB"))
    )
    product = matmul(node, a, constant(b, "B") * np.float32(node["alpha"]))
    return (
        product if c is None else add_bias(node.build, product, constant(c, "C") * np.float32(node["beta"]))
    )
