"""A quantity as the board gave it, beside what it should be, and words for how the two differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

FLOAT32_SHARE = 1e-5  # of a quantity's size: what a period of float32 arithmetic may cost, with room to spare
NEAR = 0.08  # ratios that differ by less count as the same
MOST_NAMED = 3


@dataclass(frozen=True)
class Comparison:
    """`slack` is allowed beyond rounding."""

    name: str
    found: np.ndarray
    expected: np.ndarray
    slack: np.ndarray | float = 0.0

    @property
    def wrong(self) -> np.ndarray:
        """For each row. NaN is always wrong."""
        rounding = FLOAT32_SHARE * max(np.abs(self.expected).max(initial=0), 0.1)
        return ~(np.abs(self.found - self.expected) <= self.slack + rounding)

    def describe(self, neighbours: Sequence["Comparison"] = ()) -> str:
        """`neighbours` are the quantities that it might have been mistaken for."""
        found, expected = self.found.astype(float), self.expected.astype(float)
        if not np.isfinite(found).all():
            return f"{self.name} is not a number"
        if not found.any():
            return f"{self.name} stays at zero"
        gain = _proportion(found, expected)
        if gain is not None and abs(gain - 1) > NEAR:
            how = "has the wrong sign" if abs(gain + 1) < NEAR else f"is {gain:.3g} times what it should be"
            return f"{self.name} {how}"
        for other in neighbours if gain is None else ():
            if abs(abs(_proportion(found, other.expected) or 0) - 1) < NEAR:
                return f"{self.name} is mixed up with {other.name}"
        rows = np.flatnonzero(self.wrong)
        typical = rows[np.argsort(np.abs(found - expected)[rows])[len(rows) // 2]]
        return f"{self.name} is {found[typical]:.6g} where it should be {expected[typical]:.6g}"


def by_column(
    pattern: str, names: Sequence[str], found: np.ndarray, expected: np.ndarray, slack: float = 0.0
) -> Iterator[Comparison]:
    for column, name in enumerate(names):
        yield Comparison(pattern.format(name), found[:, column], expected[:, column], slack)


def describe_all(wrong: Sequence[Comparison], neighbours: Sequence[Comparison] = ()) -> str:
    return listed([comparison.describe(neighbours) for comparison in wrong])


def listed(faults: Sequence[str]) -> str:
    more = [f"and {len(faults) - MOST_NAMED} more"] if len(faults) > MOST_NAMED else []
    return ", ".join([*faults[:MOST_NAMED], *more])


def _proportion(found: np.ndarray, expected: np.ndarray) -> float | None:
    """The factor that turns `expected` into `found`, if in nine rows of ten one nearly does."""
    if not expected.any():
        return None
    large = np.abs(expected) >= np.median(np.abs(expected[expected != 0]))
    ratios = found[large] / expected[large]
    gain = float(np.median(ratios))
    return gain if np.quantile(np.abs(ratios - gain), 0.9) < NEAR * abs(gain) else None
