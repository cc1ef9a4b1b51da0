"""The largest push that a controller survives, found by bisection in each world."""

from collections.abc import Callable

import numpy as np

from teeter.training.simulation.subject import Subject
from teeter.training.simulation.trial import run_trial

HALVINGS = 6


def largest_push(subject: Subject, worlds: np.ndarray, seed: int, fine: bool = True) -> np.ndarray:
    """Impulse per unit of mass in m/s, over 50 ms, forward and backward in alternate worlds."""
    direction = (-1.0) ** np.arange(len(worlds))

    def survives(size: np.ndarray) -> np.ndarray:
        return run_trial(subject, worlds, seed, seconds=3.5, push_m_s=size * direction, fine=fine).upright

    return bisect(survives, np.full(len(worlds), 1.5 * subject.robot.top_speed_m_s))


def bisect(survives: Callable[[np.ndarray], np.ndarray], high: np.ndarray) -> np.ndarray:
    """The largest value that was survived, to within `high` / 2**HALVINGS."""
    low = np.zeros_like(high)
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        survived = survives(middle)
        low, high = np.where(survived, middle, low), np.where(survived, high, middle)
    return low
