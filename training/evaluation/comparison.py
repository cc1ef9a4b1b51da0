"""What learning bought, and what caution costs."""

import math
from dataclasses import dataclass

from teeter.training.evaluation.assessment import SPECIALIST, Assessment
from teeter.training.evaluation.intervals import Rate
from teeter.training.evaluation.scores import FIGURES, Score, Scores

CLEAR_RATIO = 1.15
PRICED = ("speed_error_m_s", "turn_error_rad_s", "whole_speed_error_m_s", "whole_turn_error_rad_s")


@dataclass(frozen=True)
class Duel:
    """Where each side is clearly better: figure to range sets."""

    policy_wins: dict[str, list[str]]
    baseline_wins: dict[str, list[str]]


def duel(policy: Scores, baseline: Scores) -> Duel:
    def wins(one: Scores, other: Scores) -> dict[str, list[str]]:
        found = {
            key: [name for name in one if clearly_better(key, one[name].get(key), other[name].get(key))]
            for key in FIGURES
        }
        return {key: names for key, names in found.items() if names}

    return Duel(wins(policy, baseline), wins(baseline, policy))


def clearly_better(key: str, one: Score | None, other: Score | None) -> bool:
    """Rates whose intervals do not meet, or medians more than CLEAR_RATIO apart."""
    if one is None or other is None:
        return False
    if isinstance(one.value, Rate):
        return one.value.low > other.value.high
    larger, smaller = (one, other) if FIGURES[key].higher_is_better else (other, one)
    return larger.value > CLEAR_RATIO * smaller.value


def price_of_caution(assessment: Assessment) -> dict[str, dict[str, float]]:
    """Each controller's tracking errors in the nominal world, as multiples of the best one's."""
    if assessment.specialist is None:
        return {}
    scores = {found.contender.name: found.scores for found in assessment.everyone}
    errors = {
        name: {key: each["nominal"][key].value for key in PRICED}
        for name, each in (scores | {SPECIALIST: assessment.specialist}).items()
        if all(key in each["nominal"] for key in PRICED)
    }
    best = {key: min((e[key] for e in errors.values() if e[key] > 0), default=math.nan) for key in PRICED}
    return {name: {key: each[key] / best[key] for key in PRICED} for name, each in errors.items()}
