"""What reaches the description and the recipe."""

from dataclasses import replace

import numpy as np
import pytest

from teeter.training.identification.calibrated import calibrate
from teeter.training.identification.estimates import examine
from teeter.training.identification.quantities import QUANTITIES, Estimate
from teeter.training.identification.replay import share_explained
from teeter.training.worlds import draw_worlds, named_ranges

UNKNOWN = {
    "delay_s": Estimate(0.015, 0, 0.04),
    "free_speed_rad_s": Estimate(45, 20, 90),
    "loaded_speed_rad_s": Estimate(44, 20, 90),
    "stall_torque_n_m": Estimate(0.03, 0.01, 0.09),
    "rotor_inertia_kg_m2": Estimate(3e-5, 1e-5, 9e-5),
    "dead_band": Estimate(0.04, 0, 0.2),
    "gear_friction": Estimate(0.02, 0, 0.2),
    "mismatch": Estimate(0.03, -0.2, 0.2),
    "com_height_m": Estimate(0.02, 0.01, 0.04),
    "balance_offset_deg": Estimate(2, -5, 9),
    "imu_filter_s": Estimate(0.004, 0, 0.03),
    "gyro_noise_rad_s": Estimate(0.02, 0.005, 0.03),
    "accel_noise_m_s2": Estimate(0.1, 0.02, 0.2),
}


@pytest.fixture(scope="module")
def calibrated(ordinary):
    findings = examine(ordinary.log(), ordinary.robot)
    robot = ordinary.robot.model_copy(update={"assumed": ("imu.axes",)})
    return lambda **found: calibrate(robot, replace(findings, estimates=findings.estimates | found))


def worlds_of(calibration):
    return draw_worlds(calibration.robot, named_ranges(calibration.robot, "usual") | calibration.ranges, 500)


def test_what_is_not_determined_stays_as_described(ordinary, calibrated):
    calibration = calibrated(**UNKNOWN)
    assert (calibration.robot, calibration.ranges) == (ordinary.robot, {})
    assert calibration.robot.assumed == ("imu.axes",)


@pytest.mark.parametrize(("loaded", "ruled_out"), [(45, False), (25, True), (70, True)])
def test_the_speed_on_the_floor_goes_into_the_recipe_alone(ordinary, calibrated, loaded, ruled_out):
    free = ordinary.robot.motors.free_speed_rad_s
    found = Estimate(1, 0.95, 1.05).times(loaded)
    calibration = calibrated(loaded_speed_rad_s=found, free_speed_rad_s=found._replace(high=1.3 * found.high))
    assert (calibration.robot.motors.free_speed_rad_s, calibration.robot.motors.load_drag) == (free, 0.25)
    assert ("rules out" in " ".join(calibration.notes)) == ruled_out
    worlds = worlds_of(calibration)
    speeds = free * worlds["free_speed"] / (1 + worlds["load_drag"])
    assert np.percentile(speeds, [5, 50, 95]) == pytest.approx(loaded * np.array([0.89, 1, 1.13]), rel=0.03)


@pytest.mark.parametrize(
    ("name", "found", "parameter", "value"),
    [
        ("imu_filter_s", Estimate(0.019, 0.012, 0.026), "imu_filter_s", 0.019),
        ("delay_s", Estimate(0.05, 0.03, 0.07), "delay_s", 0.05),
        ("mismatch", Estimate(-0.2, -0.3, -0.1), "mismatch", -0.2),
        ("com_height_m", Estimate(0.034, 0.02, 0.05), "com_height", 2),
        ("loaded_speed_rad_s", Estimate(20.7, 15, 30), "free_speed", 0.45),
        ("balance_offset_deg", Estimate(12, 8, 16), "com_forward_m", -0.0036),
        ("gyro_noise_rad_s", Estimate(0.13, 0.03, 0.2), "sensor_noise", 10),
    ],
)
def test_what_lies_outside_reaches_the_recipe_though_undetermined(calibrated, name, found, parameter, value):
    calibration = calibrated(**(UNKNOWN | {name: found}))
    assert list(calibration.ranges) == [parameter]
    drawn = worlds_of(calibration)[parameter]
    assert drawn.min() < value < drawn.max()


def test_a_known_drag_does_not_shut_out_an_undetermined_speed(calibrated):
    known = {"load_drag": Estimate(0.25, 0.21, 0.29), "loaded_speed_rad_s": Estimate(52, 30, 80)}
    worlds = worlds_of(calibrated(**(UNKNOWN | known)))
    assert (51.7 * worlds["free_speed"] / (1 + worlds["load_drag"])).max() > 52


@pytest.mark.parametrize("name", ["imu_filter_s", "com_height_m"])
def test_what_no_world_can_hold_fails(calibrated, name):
    calibration = calibrated(**{name: Estimate(0.06, 0.058, 0.062)})
    assert (calibration.check.passed, calibration.robot) == (False, None)
    assert name in calibration.check.summary


def test_a_late_imu_is_in_the_worlds(recording):
    late = recording(17, seconds=10, imu_late_ms=15, delay_ms=(2, 2))
    worlds = worlds_of(calibrate(late.robot, examine(late.log(), late.robot)))
    assert late.truth["imu_filter_s"] > 0.017
    for name in "imu_filter_s", "delay_s":
        assert worlds[name].min() < late.truth[name] < worlds[name].max()


def test_no_interval_is_of_zero_width(ordinary):
    rows = ordinary.rows.copy()
    rows[:, 9:], rows[:, 4] = np.roll(rows[:, 9:], 7, axis=0), 0  # logged 11 ms after it took effect
    findings = examine(ordinary.log(rows), ordinary.robot, load_drag=0)
    assert all(x.low <= x.value <= x.high and x.low < x.high for x in findings.estimates.values())
    assert {"delay_s", "gyro_noise_rad_s"} <= {*findings.undetermined}
    assert "before the duty that is logged" in " ".join(findings.notes)
    assert all(low < high for low, high in calibrate(ordinary.robot, findings).ranges.values())
    drag = QUANTITIES["load_drag"]
    assert not drag.is_determined(drag.widened(-0.1, 0.04))


def test_a_few_uneven_stretches_do_not_prove_a_score():
    signal, errors = np.tile([-1.0, 1.0], (5, 1)), np.array([[0.1], [0.1], [0.1], [0.1], [1]]) * [1, 1]
    few, many = (share_explained(np.tile(errors, (n, 1)), np.tile(signal, (n, 1))) for n in (1, 30))
    assert few.low < 0.7 < many.low < few.value
