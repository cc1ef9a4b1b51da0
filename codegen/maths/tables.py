"""The commonest activations, each as a table of cubics: some sixteen instructions, and no branch."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from teeter.codegen.computation.expr import Expr, fma, row, select
from teeter.codegen.computation.memory import Buffer
from teeter.codegen.maths.basic import bits, clamp


@dataclass
class _Cubics:
    """Up to 512 pieces of a `width` that is a power of two, from `start` on."""

    name: str
    function: Callable[[np.ndarray], np.ndarray]
    start: int
    width: float
    count: int
    centred: bool  # whether zero is the middle of a piece, as suits an odd function, or an edge
    ends: tuple[tuple[int, int], tuple[int, int]]  # (offset, slope) of the first and last pieces

    @cached_property
    def table(self) -> Buffer:
        centres = self.start + (np.arange(self.count) + (0 if self.centred else 0.5)) * self.width
        # Chebyshev points of the first kind fit best; those of the second include the edges.
        angles = (np.arange(4) + 0.5) / 4 if self.centred else np.arange(4) / 3
        points = centres[:, None] + np.cos(np.pi * angles) * self.width / 2
        cubics = np.linalg.solve(points[..., None] ** np.arange(4), self.function(points)[..., None])[..., 0]
        cubics[[0, -1]] = np.pad(self.ends, ((0, 0), (0, 2)))
        # Rounding drops the solver's noise, which differs between computers.
        return Buffer.constant((cubics.round(11) + 0.0).astype(np.float32), self.name)

    def of_finite(self, x: Expr) -> Expr:
        # In the table's range the sum has one exponent, so the mantissa's top nine bits number the piece.
        span = 512 * self.width
        first = int(np.float32(span).view(np.int32))
        shifted = bits(x + (span - self.start + self.centred * self.width / 2))
        cubic = row(self.table, (clamp(shifted, first, first + ((self.count - 1) << 14)) >> 12) & 0x7FC)
        return fma(fma(fma(cubic.column(3), x, cubic.column(2)), x, cubic.column(1)), x, cubic.column(0))


_TANH = _Cubics("tanh", np.tanh, -9, 1 / 16, 289, True, ((-1, 0), (1, 0)))
_ERF = _Cubics("erf", np.vectorize(math.erf), -4, 1 / 32, 257, True, ((-1, 0), (1, 0)))
_ELU = _Cubics("elu", np.expm1, -17, 1 / 8, 137, False, ((-1, 0), (0, 1)))


def _is_sum(x: Expr) -> bool:
    """A dense layer's sum is infinite only if something has gone wrong, and NaN is then a fair answer.

    Leaving out the guard against infinity there saves a third of an activation's time.
    """
    return x.op == "load" and x.value.buffer.holds_sums


def tanh(x: Expr) -> Expr:
    return _TANH.of_finite(x if _is_sum(x) else clamp(x, -9, 9))


def sigmoid(x: Expr) -> Expr:
    return fma(_TANH.of_finite((x if _is_sum(x) else clamp(x, -18, 18)) * 0.5), 0.5, 0.5)


def erf(x: Expr) -> Expr:
    return _ERF.of_finite(clamp(x, -4, 4))


def elu(x: Expr, alpha: float = 1) -> Expr:
    if alpha == 1 and _is_sum(x):
        return _ELU.of_finite(x)
    return select(x < 0, _ELU.of_finite(select(x < -17, -17, x)) * alpha, x)
