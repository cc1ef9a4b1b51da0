"""Dense layers at close to one load and one multiply-add for each weight.

A block of outputs accumulates in registers, which shares each input among them and hides the
multiply-add's latency. Weights are packed in the order in which they are read, biases included.
"""

import math
from collections.abc import Callable

import numpy as np

from teeter.codegen.kernels.code import Kernel, Operation
from teeter.codegen.memory import Buffer
from teeter.codegen.program import Dense

_WIDEST_BLOCK = 12  # of Xtensa's sixteen float registers
_WEIGHTS_PER_TURN = 64  # amortises the loop's cost, at some 400 bytes of code


def blocks(outputs: int, widest: int) -> list[tuple[int, int]]:
    """(how many, how wide). One width is preferred, as each takes its own code."""
    for width in range(widest, widest * 2 // 3 - 1, -1):
        if outputs % width == 0:
            return [(outputs // width, width)]
    count = math.ceil(outputs / widest)
    width, wider = divmod(outputs, count)
    return [block for block in ((wider, width + 1), (count - wider, width)) if block[0]]


def over_inputs(kernel: Kernel, inputs: int, width: int, accumulate: Callable[[int], None]) -> None:
    """Call `accumulate(k)` to use x[k] and row k of w, for all inputs. Leaves w after them, x as it was."""
    most = min(max(_WEIGHTS_PER_TURN // width, 4), 16)
    if inputs < 2 * most:
        unrolled = inputs
    else:
        unrolled = min(range(most + 1, most * 2 // 3, -1), key=lambda count: inputs % count)
    turns, rest = divmod(inputs, unrolled)
    moved = 0
    for count, length in ((turns, unrolled), (1, rest)):
        if length:
            with kernel.loop(count):
                for k in range(length):
                    accumulate(k)
                kernel.advance("w", length * width)
                if count > 1:
                    kernel.advance("x", length)
                    moved += count * length
    kernel.advance("x", -moved)


def dense_kernel(step: Dense) -> Kernel:
    outputs, inputs = step.weights.shape
    layout = blocks(outputs, _WIDEST_BLOCK)
    edges = np.cumsum([width for count, width in layout for _ in range(count)])[:-1]
    # With halved weights, ReLU is s + |s|: exact, free of branches, and NaN stays NaN.
    rows = np.column_stack([step.bias, step.weights]) * np.float32(0.5 if step.relu else 1)
    packed = np.concatenate([block.T.ravel() for block in np.split(rows, edges)])

    kernel = Kernel("dense")
    kernel.argument("w", Buffer.constant(packed, "weights"))
    kernel.argument("x", step.source.buffer, step.source.start)
    kernel.argument("y", step.target.buffer, step.target.start, written=True)
    repeats = step.source.positions.size // inputs
    with kernel.loop(repeats):
        for count, width in layout:
            with kernel.loop(count):
                _block(kernel, inputs, width, step.relu)
        if repeats > 1:
            kernel.advance("w", -packed.size)
            kernel.advance("x", inputs)
    return kernel


def _block(kernel: Kernel, inputs: int, width: int, relu: bool) -> None:
    sums = [f"s{j}" for j in range(width)]

    def accumulate(k: int) -> None:
        kernel.add(f"v = x[{k}];", Operation("fload", "v"))
        for j, s in enumerate(sums):
            operations = Operation("fload", "weight"), Operation("fma", s, (s, "weight", "v"))
            kernel.add(f"{s} = TEETER_FMA(w[{k * width + j}], v, {s});", *operations)

    starts = ", ".join(f"{s} = w[{j}]" for j, s in enumerate(sums))
    kernel.add(f"float v, {starts};", *(Operation("fload", s) for s in sums))
    kernel.advance("w", width)
    over_inputs(kernel, inputs, width, accumulate)
    for s in sums if relu else ():
        operations = Operation("fsign", "v", (s,)), Operation("fadd", s, (s, "v"))
        kernel.add(f"{s} += __builtin_fabsf({s});", *operations)
    for j, s in enumerate(sums):
        kernel.add(f"y[{j}] = {s};", Operation("store", None, (s,)))
    kernel.advance("y", width)
