"""Each kind of finding, on a case whose answer is known beforehand."""

import math
import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest

from teeter.training.evaluation.comparison import duel
from teeter.training.evaluation.contender import Contender
from teeter.training.evaluation.course import Course, Scope
from teeter.training.evaluation.failures import find_causes
from teeter.training.evaluation.intervals import Rate
from teeter.training.evaluation.scores import Score
from teeter.training.evaluation.sweeps import run_sweeps, sweep_values
from teeter.training.evaluation.verdict import judge
from teeter.training.evaluation.workers import Workers
from teeter.training.policy.loading import load_policy
from teeter.training.simulation.held_out import corner_worlds, held_out_worlds
from teeter.training.simulation.trial import run_trial
from teeter.training.task.recipe import Criteria, Phase, Recipe, load_recipe
from teeter.training.worlds import PARAMETERS, check_ranges, draw_worlds, envelope, named_ranges


def rate(successes):
    return Rate.of(np.arange(100) < successes)


def scores(worlds="usual", **changes):
    good = {"standing": rate(100), "driving": rate(100), "push_m_s": 0.6}
    good |= dict.fromkeys(["drift_m", "chatter", "speed_error_m_s", "turn_error_rad_s"], 0.02)
    values = {"usual": good, "hard": good, worlds: good | changes}
    return {
        name: {key: Score(value, "fine", 100) for key, value in each.items()} for name, each in values.items()
    }


@pytest.mark.parametrize(
    ("found", "failed"),
    [
        (scores(standing=rate(95)), []),
        (scores(standing=rate(94)), ["standing"]),
        (scores(driving=rate(94)), ["driving"]),
        (scores("hard", standing=rate(79)), ["standing in hard worlds"]),
        (scores("hard", driving=rate(79)), ["driving in hard worlds"]),
        (scores(drift_m=0.26), ["drift"]),
        (scores(drift_m=math.nan), ["drift"]),
        (scores(speed_error_m_s=0.13), ["speed error"]),
        (scores(turn_error_rad_s=0.76), ["turn error"]),
        (scores(spin_rad_s=0.76), ["spin"]),
        (scores(chatter=0.06), ["chatter"]),
        (scores(push_m_s=0.4), ["push"]),
    ],
)
def test_each_criterion_can_fail_alone(robot, found, failed):
    criteria = Criteria(hard_upright=0.8, chatter=0.05, push_m_s=0.5)
    recipe = load_recipe()[0].model_copy(update={"criteria": criteria})
    assert [
        check.name for check in judge(found, Course(robot, recipe, Scope())) if not check.passed
    ] == failed


@pytest.mark.parametrize(
    ("needed", "trials", "passed"),
    [(0.95, 1, False), (0.95, 58, False), (0.95, 59, True), (0.99, 298, False), (1, 299, True), (0, 1, True)],
)
def test_a_perfect_score_passes_only_on_enough_trials(robot, needed, trials, passed):
    """0.95**58 is 5.1% and 0.95**59 is 4.8%."""
    found = scores()
    found["usual"]["standing"] = Score(Rate.of(np.ones(trials)), "fine", trials)
    recipe = load_recipe()[0].model_copy(update={"criteria": Criteria(upright=needed)})
    standing = judge(found, Course(robot, recipe, Scope()))[0]
    assert (standing.passed, "too few trials" in standing.summary) == (passed, not passed)


@pytest.mark.parametrize(("stayed_up", "failed"), [(4, ["drift"]), (5, [])])
def test_a_median_of_a_few_survivors_does_not_pass(robot, stayed_up, failed):
    found = scores()
    found["usual"]["drift_m"] = Score(0.02, "fine", stayed_up)
    checks = judge(found, Course(robot, load_recipe()[0], Scope()))
    assert [check.name for check in checks if not check.passed] == failed


def test_only_clear_wins_are_claimed_for_either_side():
    policy = scores(standing=rate(100), driving=rate(100), drift_m=0.1, chatter=0.021, push_m_s=0.9)
    outcome = duel(policy, scores(standing=rate(97), driving=rate(70)))
    assert outcome.policy_wins == {"driving": ["usual"], "push_m_s": ["usual"]}
    assert outcome.baseline_wins == {"drift_m": ["usual"]}


def test_planted_causes_are_found_and_chance_is_not(robot):
    worlds = corner_worlds(robot, named_ranges(robot, "hard"), 400)
    chance = np.random.default_rng(0).random(400)
    fell = (chance < 0.5) & ((worlds["mass"] > 1.6) | (abs(worlds["imu_pitch_deg"]) > 4.5))
    causes = {cause.parameter: cause for cause in find_causes(worlds, fell)}
    assert set(causes) == {"mass", "imu_pitch_deg"}
    assert np.argmin([third.share for third in causes["imu_pitch_deg"].falls]) == 1
    assert find_causes(worlds, chance < 0.2) == find_causes(worlds, chance < 0) == []


def test_validation_and_test_worlds_share_nothing(robot):
    ranges = named_ranges(robot, "hard")
    test = held_out_worlds(robot, ranges, 500, "test")["mass"]
    assert not np.isin(held_out_worlds(robot, ranges, 500, "validation")["mass"], test).any()
    assert not np.isin(corner_worlds(robot, ranges, 500)["mass"], test).any()


@pytest.mark.parametrize("name", PARAMETERS)
def test_curves_run_past_the_ranges_as_far_as_can_be_simulated(robot, name):
    covered, limits = envelope(robot, [named_ranges(robot, "hard")]), PARAMETERS[name]
    values = sweep_values(name, covered, named_ranges(robot, "usual"), 7)
    check_ranges({name: (values[0], values[-1])})
    assert values[0] < covered[name][0] or values[0] == limits.lowest
    assert values[-1] > covered[name][1] or values[-1] == limits.highest


def test_a_map_shows_the_parameter_that_matters_on_its_own_axis(robot, lqr):
    course = Course(robot, load_recipe()[0], Scope(worlds=40))
    covered = envelope(robot, [{"delay_s": (0, 0.15)}, course.ranges("usual")])
    pairs = [["delay_s", "jitter_s"], ["jitter_s", "delay_s"]]
    first, second = run_sweeps(lqr, course, pairs, covered, drive=True)
    for by_delay in (first.upright, second.upright.T):
        assert (by_delay[0] == first.trials).all()
        assert (by_delay[-1] == 0).all()
    assert np.isnan(first.speed_error_m_s[-1]).all()


def test_training_ranges_span_phases_side_groups_and_widening():
    phases = (
        Phase(name="a", steps=1, drive=False, ranges={"mass": (0.5, 1)}),
        Phase(name="b", steps=1, drive=False, also=[{"share": 0.1, "ranges": {"delay_s": (0.03, 0.09)}}]),
    )
    recipe = Recipe(**dict(load_recipe()[0]) | {"phases": phases})
    manifest = {"phases": [{"ranges": {"mass": [1, 3]}}]}
    contender = Contender("run", load_policy(), recipe, manifest)
    assert contender.trained_ranges["mass"] == (0.5, 3)
    assert contender.trained_ranges["delay_s"] == (0.01, 0.09)
    assert not contender.drives


def test_training_ranges_are_not_claimed_for_another_robot(robot):
    heavier = robot.model_copy(update={"body": robot.body.model_copy(update={"mass_kg": 0.3})})
    assert Contender.of(load_policy(None, robot), "same").trained_ranges
    assert Contender.of(load_policy(None, heavier), "other").trained_ranges is None


def test_leaving_the_workers_ends_a_trial_that_is_under_way(robot, lqr):
    started = threading.Event()
    with Workers() as workers:
        trial = (workers.govern(lqr), draw_worlds(robot, {}, 1), 0, 100.0)
        future = workers.submit(lambda: run_trial(*trial, watch=lambda _: started.set()))
        assert started.wait(60)
    assert isinstance(future.exception(), CancelledError)
