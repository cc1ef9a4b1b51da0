"""Success, drift, chatter, effort, tracking and push recovery in nominal, usual and hard worlds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from teeter.common.defaults import RangeSet
from teeter.training.evaluation.course import RANGE_SETS, SCORE_S, Course, model_name
from teeter.training.evaluation.intervals import Rate
from teeter.training.evaluation.limits import largest_push
from teeter.training.simulation.held_out import SEEDS
from teeter.training.simulation.subject import Subject
from teeter.training.simulation.trial import Outcome, run_episodes

NOMINAL_SHARE = 0.06  # of the scope's worlds: nominal trials differ only in noise, lean and commands
PUSH_SHARE = 0.1


class Figure(NamedTuple):
    label: str
    higher_is_better: bool = False


FIGURES = {
    "standing": Figure("Stays up, standing", True),
    "driving": Figure("Stays up, driving", True),
    "drift_m": Figure("Drift in 10 s (m)"),
    "spin_rad_s": Figure("Turn rate, standing (rad/s)"),
    "chatter": Figure("Chatter (rms change of duty)"),
    "effort": Figure("Effort (rms duty)"),
    "speed_error_m_s": Figure("Speed error, settled (m/s)"),
    "turn_error_rad_s": Figure("Turn error, settled (rad/s)"),
    "whole_speed_error_m_s": Figure("Speed error, steps included (m/s)"),
    "whole_turn_error_rad_s": Figure("Turn error, steps included (rad/s)"),
    "push_m_s": Figure("Largest push recovered (m/s)", True),
}
TRACKING = {
    "speed": ("speed_error_m_s", "whole_speed_error_m_s"),
    "turn rate": ("turn_error_rad_s", "whole_turn_error_rad_s"),
}


@dataclass(frozen=True)
class Score:
    """A rate, or a median over the robots that stayed up (NaN if none did), and the model that gave it."""

    value: Any
    model: str
    trials: int  # that the value rests on

    def __str__(self) -> str:
        if isinstance(self.value, Rate):
            return str(self.value)
        return "none stood" if np.isnan(self.value) else f"{self.value:#.3g}"


Scores = dict[str, dict[str, Score]]
"""By range set, then by the keys of FIGURES. A policy that takes no commands has no driving figures."""


def score_trials(subject: Subject, course: Course, names: Sequence[RangeSet], drive: bool) -> Scores:
    """The range sets share one simulator, which is the fine one unless hard worlds are among them."""
    scope = course.scope
    counts = {name: scope.count(NOMINAL_SHARE) if name == "nominal" else scope.worlds for name in names}
    fine = scope.fine or "hard" not in names
    outcome = run_episodes(subject, course.episodes(counts, scope.stage, SCORE_S, drive), fine)
    drawn_from = np.repeat(names, list(counts.values()))
    return {name: _scores_of(outcome.take(drawn_from == name), drive, model_name(fine)) for name in names}


def _scores_of(outcome: Outcome, drive: bool, model: str) -> dict[str, Score]:
    if drive:
        figures = {
            "speed_error_m_s": outcome.settled_error[:, 0],
            "turn_error_rad_s": outcome.settled_error[:, 1],
            "whole_speed_error_m_s": outcome.error[:, 0],
            "whole_turn_error_rad_s": outcome.error[:, 1],
        }
    else:
        figures = {"drift_m": outcome.drift_m, "chatter": outcome.chatter, "effort": outcome.effort}
        figures["spin_rad_s"] = outcome.settled_error[:, 1]
    rate = Rate.of(outcome.upright)
    medians = {key: Score(outcome.median(values), model, rate.successes) for key, values in figures.items()}
    return {"driving" if drive else "standing": Score(rate, model, rate.trials), **medians}


def score_pushes(subject: Subject, course: Course) -> Scores:
    scope, count = course.scope, course.scope.count(PUSH_SHARE)
    worlds = course.worlds(dict.fromkeys(RANGE_SETS, count), scope.stage)
    pushes = largest_push(subject, worlds, SEEDS[scope.stage], scope.fine).reshape(-1, count)
    return {
        name: {"push_m_s": Score(float(np.median(sizes)), model_name(scope.fine), count)}
        for name, sizes in zip(RANGE_SETS, pushes, strict=True)
    }


def merge_scores(parts: list[Scores], commands: Sequence[str]) -> Scores:
    """Without the errors in following a command that is not among the policy's `commands`."""
    unseen = {key for command, keys in TRACKING.items() if command not in commands for key in keys}
    return {
        name: {k: v for part in parts for k, v in part.get(name, {}).items() if k not in unseen}
        for name in RANGE_SETS
    }
