"""Recognise normalisation: an expression that scales, shifts and clips one tensor by constants."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from teeter.codegen.computation.expr import Expr


@dataclass(frozen=True)
class Affine:
    """clip(source * scale + offset, low, high)"""

    source: Expr
    scale: Any = 1.0  # each of these is a number, or an array that broadcasts with the source
    offset: Any = 0.0
    low: Any = -np.inf
    high: Any = np.inf

    def then(self, scale: np.ndarray | float, offset: np.ndarray | float) -> "Affine":
        ends = self.low * scale + offset, self.high * scale + offset
        low, high = np.minimum(*ends), np.maximum(*ends)
        return Affine(self.source, self.scale * scale, self.offset * scale + offset, low, high)

    def source_bounds(self) -> np.ndarray:
        """The least and the greatest value of the source that the clip lets through."""
        ends = np.broadcast_arrays(*((end - self.offset) / self.scale for end in (self.low, self.high)))
        return np.sort(ends, axis=0)


def constant_value(node: Expr) -> np.ndarray | None:
    if node.op == "literal":
        return np.asarray(node.value, np.float64)
    if node.op == "load" and node.value.buffer.role == "constant":
        return node.value.buffer.data[node.value.positions].astype(np.float64)
    return None


def as_affine(node: Expr) -> Affine:
    """Take as many outer operations as fit the form. What is left is the source."""
    values = [constant_value(argument) for argument in node.args]
    if node.op == "fselect" and node.args[0].op == "flt" and (bound := values[1]) is not None:
        _, limit, x = node.args
        inner = as_affine(x)
        for order, side in (((x, limit), np.maximum), ((limit, x), np.minimum)):
            if node.args[0].args == order:
                return replace(inner, low=side(inner.low, bound), high=side(inner.high, bound))
    known = [index for index, value in enumerate(values) if value is not None]
    if node.op in ("fadd", "fsub", "fmul", "fdiv") and len(known) == 1:
        value, inner = values[known[0]], as_affine(node.args[1 - known[0]])
        assert value is not None
        if not np.isfinite(value).all():
            return Affine(node)
        if node.op == "fadd":
            return inner.then(1, value)
        if node.op == "fsub":
            return inner.then(1, -value) if known[0] else inner.then(-1, value)
        if value.all() and (node.op == "fmul" or known[0]):
            return inner.then(value if node.op == "fmul" else 1 / value, 0)
    return Affine(node)
