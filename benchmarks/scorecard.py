"""Policies against a baseline, on the same test worlds and the fine simulator. All figures are simulated.

python benchmarks/scorecard.py BASELINE POLICY...
"""

import sys

import numpy as np
from tabulate import tabulate

from teeter.common.defaults import RangeSet, Stage
from teeter.training.evaluation.limits import bisect, largest_push
from teeter.training.policy.loading import load_policy
from teeter.training.simulation.held_out import SEEDS, held_out_worlds
from teeter.training.simulation.subject import Subject
from teeter.training.simulation.trial import run_trial
from teeter.training.worlds import PARAMETERS, named_ranges

USUAL_WORLDS, HARD_WORLDS, LIMIT_WORLDS = 100, 200, 16


def worlds(subject: Subject, name: RangeSet, count: int, stage: Stage) -> np.ndarray:
    return held_out_worlds(subject.robot, named_ranges(subject.robot, name), count, stage)


def behaviour(
    subject: Subject, stage: Stage, fine: bool, usual_count: int = USUAL_WORLDS
) -> dict[str, float]:
    usual, hard = worlds(subject, "usual", usual_count, stage), worlds(subject, "hard", HARD_WORLDS, stage)
    standing, driving, hard_driving = (
        run_trial(subject, chosen, SEEDS[stage], drive=drive, fine=fine)
        for chosen, drive in ((usual, False), (usual, True), (hard, True))
    )
    return {
        "usual falls standing, %": 100 * np.mean(~standing.upright),
        "usual falls driving, %": 100 * np.mean(~driving.upright),
        "hard falls driving, %": 100 * np.mean(~hard_driving.upright),
        "drift, m": standing.median(standing.drift_m),
        "chatter standing": standing.median(standing.chatter),
        "chatter driving": driving.median(driving.chatter),
        "settled speed error, m/s": driving.median(driving.settled_error[:, 0]),
        "settled turn error, rad/s": driving.median(driving.settled_error[:, 1]),
        "whole speed error, m/s": driving.median(driving.error[:, 0]),
        "whole turn error, rad/s": driving.median(driving.error[:, 1]),
    }


def longest_delay(subject: Subject, worlds: np.ndarray, seed: int) -> np.ndarray:
    """In seconds, for a stand of 10 s."""
    delayed = worlds.copy()

    def survives(delay: np.ndarray) -> np.ndarray:
        delayed["delay_s"] = delay
        return run_trial(subject, delayed, seed).upright

    return bisect(survives, np.full(len(worlds), PARAMETERS["delay_s"].highest))


def scorecard(subject: Subject) -> dict[str, float]:
    seed, few = SEEDS["test"], worlds(subject, "usual", LIMIT_WORLDS, "test")
    hard = run_trial(subject, worlds(subject, "hard", HARD_WORLDS, "test"), seed)
    return behaviour(subject, "test", fine=True) | {
        "hard falls standing, %": 100 * np.mean(~hard.upright),
        "largest push, m/s": np.median(largest_push(subject, few, seed)),
        "longest delay, ms": 1e3 * np.median(longest_delay(subject, few, seed)),
    }


def main(paths: list[str]) -> None:
    policies = [load_policy(path) for path in paths]
    baseline, *cards = (scorecard(policy.subject()) for policy in policies)
    rows = [
        [
            name,
            f"{base:.3g}",
            *(f"{card[name]:.3g}" + (f" ({card[name] / base:.2f}×)" if base else "") for card in cards),
        ]
        for name, base in baseline.items()
    ]
    print(tabulate(rows, ["", *(policy.name for policy in policies)], "github", disable_numparse=True))


if __name__ == "__main__":
    main(sys.argv[1:])
