"""A layer's sums, from products of 16 bits by at most 16."""

import numpy as np

from teeter.codegen.computation.expr import load
from teeter.codegen.computation.memory import INT, Buffer, View
from teeter.codegen.computation.steps import Dense, IntegerDense, Map, Step
from teeter.codegen.maths.basic import at_least
from teeter.codegen.quantise.conversion import Block, integers, like, shift_down
from teeter.codegen.quantise.weights import Layer, Width


def multiply(
    steps: list[Step], step: Dense, layer: Layer, source: Block, scales: np.ndarray, width: Width
) -> Block:
    """The sums of `step`, in units of `scales`. `layer` is in the units of `source` without its low bits."""
    weights, bias = layer.rounded(scales, width.type), np.round(layer.bias / scales).astype(np.int32)
    sums, exponent = like(step.target, INT), source.exponent
    if not (low_bits := width.low_bits):
        steps.append(IntegerDense(step.label, sums, source.view, weights, bias, step.relu, exponent=exponent))
        return Block(sums, exponent, scales, signed=not step.relu)

    # The inputs' high and low parts by the weights, and the high parts by what rounding took off those.
    parts, (high, low) = _pair(source.view, "int16_t")
    products, (by_high, by_low) = _pair(sums, INT)
    rest = np.round((layer.weights / scales[:, None] - weights) * 2**low_bits).astype(np.int8)
    by_rest, no_bias = like(sums, INT), np.zeros_like(bias)
    total = load(by_high) + shift_down(integers(bias), load(exponent))
    total += (load(by_low) >> low_bits) + (load(by_rest) >> low_bits)
    steps += [
        Map("High", high, load(source.view) >> low_bits),
        Map("Low", low, load(source.view) & (2**low_bits - 1)),
        IntegerDense(step.label, products, parts, weights, no_bias, exponent=exponent),
        IntegerDense(f"{step.label} low", by_rest, high, rest, no_bias, exponent=exponent),
        Map("Add", sums, at_least(total, 0) if step.relu else total),
    ]
    return Block(sums, exponent, scales, signed=not step.relu)


def _pair(view: View, type: str) -> tuple[View, list[View]]:
    """Room for two such as `view`: both together, and each."""
    both = Buffer(type, 2 * view.positions.size).view((2, *view.shape))
    return both, [View(both.buffer, positions) for positions in both.positions]
