"""The model against what BALA2 owners have measured; docs/simulator.md has the sources."""

import numpy as np
import pytest

from support import reference_file
from teeter.training.policy.loading import load_policy
from teeter.training.robot.loading import load_robot
from teeter.training.simulation.simulator import Simulator
from teeter.training.simulation.trial import run_trial
from teeter.training.worlds import draw_worlds

ROBOT = load_robot()
FREE_RPM = {
    100: (35.3, 32.0),
    200: (84.9, 81.4),
    400: (186.7, 179.4),
    600: (290.8, 279.4),
    800: (395.5, 380.6),
    1023: (489.6, 492.9),
}


def lifted_rpm(*stages):
    """Wheel speeds, from the encoders, at the end of a second at each list of raw duties."""
    simulator = Simulator(ROBOT, draw_worlds(ROBOT, {}, len(stages[0])))
    simulator.hold(lift_m=0.05)
    for duties in stages:
        for step in range(200):
            if step == 100:
                before = simulator.sense()[2]
            simulator.step(np.outer(duties, [1, 1]) / 1023)
    return (simulator.sense()[2] - before) / 420 / 0.5 * 60


@pytest.mark.parametrize("sign", [1, -1])
def test_free_speed_table(sign):
    rpm = lifted_rpm(sign * np.array(list(FREE_RPM)))
    np.testing.assert_allclose(sign * rpm, list(FREE_RPM.values()), rtol=0.1)


def test_breakaway_is_between_90_and_100():
    below, above = lifted_rpm([89, 100])[:, 0]
    assert abs(below) < 1 < 25 < above


def test_drop_out_is_between_50_and_60():
    below, above = lifted_rpm([120, 120], [50, 60])[:, 0]
    assert abs(below) < 1 < 5 < above


@pytest.mark.parametrize("fine", [True, False])
def test_loaded_speed_and_lag(fine):
    # A body with its mass on the axle and a vast inertia stays level while it drives.
    body = ROBOT.body.model_copy(update={"com_height_m": 1e-6, "pitch_inertia_kg_m2": 1.0})
    robot = ROBOT.model_copy(update={"body": body})
    simulator, speeds = Simulator(robot, draw_worlds(robot, {}, 1), fine=fine), []
    for _ in range(160):
        simulator.step(np.full((1, 2), 500 / 1023))
        speeds.append(simulator.speed[0])
    rise_s = 0.005 * (1 + np.argmax(np.array(speeds) > 0.632 * speeds[-1]))
    assert speeds[-1] == pytest.approx(0.44, rel=0.05)
    assert rise_s == pytest.approx(0.020 + 0.080, rel=0.1)


@pytest.mark.parametrize("fine", [True, False])
def test_tutorial_actors_do_as_on_the_real_robot(fine):
    def upright(name):
        subject = load_policy(reference_file(f"baselines/tutorial_{name}.onnx")).subject()
        return run_trial(subject, draw_worlds(ROBOT, {}, 12), seed=0, fine=fine).upright.mean()

    assert upright("randomized") == 1
    assert upright("drive") == 1
    assert upright("nominal") < 0.5
