"""Whether a finished policy meets its recipe's criteria."""

from teeter.common.checks import Check
from teeter.common.progress import progress
from teeter.training.evaluation.held_out import SEEDS, held_out_worlds
from teeter.training.evaluation.trial import Subject, run_trial
from teeter.training.policy import Policy
from teeter.training.recipe import Recipe, Worlds

WORLDS = 200


def check_standing(policy: Policy, recipe: Recipe) -> Check:
    worlds = held_out_worlds(
        policy.robot, recipe.ranges_of(policy.robot, Worlds(worlds="usual")), WORLDS, "test"
    )
    with progress("Testing on held-out worlds"):
        outcome = run_trial(Subject.of(policy), worlds, SEEDS["test"])
    upright, needed = int(outcome.upright.sum()), recipe.criteria.upright
    summary = f"stood for 10 s in {upright} of {WORLDS} held-out worlds (needs {needed:.0%})"
    figures = {"upright": upright, "worlds": WORLDS, "drift_m": outcome.median(outcome.drift_m)}
    return Check("standing", upright / WORLDS >= needed, summary, "simulated", figures)
