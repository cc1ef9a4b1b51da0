"""A policy is commanded and judged on each command that it can see, through whatever signal."""

import pytest

from support.policies import SPEED_SIGNALS, TURN_SIGNALS, TURNS_BACK, misled_policy
from teeter.flashing.preflight import check_standing
from teeter.training.evaluation.assessment import assess
from teeter.training.evaluation.contender import Contender
from teeter.training.evaluation.course import Course, Scope
from teeter.training.policy.interface import make_interface
from teeter.training.task.recipe import load_recipe


@pytest.mark.parametrize("signal", SPEED_SIGNALS + TURN_SIGNALS)
def test_any_one_signal_carries_its_command(robot, signal):
    interface = make_interface(robot, ("pitch", signal))
    assert interface.takes_commands
    assert interface.commands == ["speed" if signal in SPEED_SIGNALS else "turn rate"]


def test_a_policy_that_only_turns_is_judged_on_turning_alone(tmp_path):
    policy = misled_policy(tmp_path, SPEED_SIGNALS, **TURNS_BACK)
    course = Course(policy.robot, load_recipe()[0], Scope(worlds=8, short=True))
    (found,) = assess([Contender.of(policy, "turner")], course).policies
    checks = {check.name: check for check in found.checks}
    assert not checks["turn error"].passed and "speed error" not in checks


@pytest.mark.parametrize(("scales", "gain"), [({}, 1), (TURNS_BACK, -1)])
def test_flash_refuses_a_policy_that_stays_up_but_disobeys(tmp_path, scales, gain):
    check = check_standing(misled_policy(tmp_path, SPEED_SIGNALS, **scales))
    assert check.figures == {"falls": 0, "command_gains": {"turn rate": pytest.approx(gain, abs=0.2)}}
    assert check.passed == (gain > 0)
