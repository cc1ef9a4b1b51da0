"""Shares of trials that succeeded, and how sure they are."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest

CHANCE = 0.05
HIGHEST_SHARE = 0.99  # no number of trials can show that every one succeeds


def trials_to_show(share: float) -> int:
    """With fewer, a policy that falls short of `share` could succeed in all of them by more than CHANCE."""
    return math.ceil(math.log(CHANCE, min(share, HIGHEST_SHARE))) if share else 0


@dataclass(frozen=True)
class Rate:
    """`low` and `high` are Wilson's 95% interval."""

    successes: int
    trials: int
    low: float
    high: float

    @classmethod
    def of(cls, succeeded: np.ndarray) -> "Rate":
        successes, trials = int(np.sum(succeeded)), np.size(succeeded)
        low, high = binomtest(successes, trials).proportion_ci(0.95, method="wilson")
        return cls(successes, trials, float(low), float(high))

    @property
    def share(self) -> float:
        return self.successes / self.trials

    def __str__(self) -> str:
        return f"{self.successes}/{self.trials} ({100 * self.low:.0f}–{self.high:.0%})"
