"""Estimates as a robot description and ranges, and as they stand to another robot's ranges."""

import math
from typing import Any

import numpy as np

from teeter.common.toml_files import merged
from teeter.common.validation import validate
from teeter.training.identification.estimates import Findings
from teeter.training.identification.quantities import Estimate
from teeter.training.robot import Robot
from teeter.training.worlds import PARAMETERS, Ranges, full_ranges

# What is added at each end of an interval, for what changes after the log: the battery, warmth, wear, a load.
MARGINS = {
    "delay_s": 0.003,
    "free_speed": 0.1,
    "stall_torque": 0.1,
    "rotor_inertia": 0.0,
    "dead_band": 0.01,
    "gear_friction": 0.01,
    "mismatch": 0.02,
    "com_height": 0.05,
    "imu_filter_s": 0.0,
}
OFFSET_MARGIN_DEG = 1.0
DRIVING_SHARE = 0.6  # of the top speed on the floor; balancing needs the rest

# The parameter of a world that each quantity sets.
WORLD_NAMES = {
    "loaded_speed_rad_s": "free_speed",
    "stall_torque_n_m": "stall_torque",
    "rotor_inertia_kg_m2": "rotor_inertia",
    "com_height_m": "com_height",
} | {name: name for name in ("delay_s", "dead_band", "gear_friction", "mismatch", "imu_filter_s")}


def rounded(value: float) -> float:
    return float(f"{value:.4g}")


def calibrated_robot(robot: Robot, findings: Findings) -> Robot:
    """What the log cannot determine stays near the description. The balance offset moves the centre of
    mass, whatever its cause, as a policy sees only the angle between that and the IMU."""
    value = {name: rounded(estimate.value) for name, estimate in findings.estimates.items()}
    if {"free_speed_rad_s", "loaded_speed_rad_s"} <= {*findings.undetermined}:
        _, low, high = findings.estimates["loaded_speed_rad_s"]
        loaded, drag = np.clip(_units(robot)["free_speed"], low, high), robot.motors.load_drag
        value |= {
            "loaded_speed_rad_s": loaded,
            "load_drag": drag,
            "free_speed_rad_s": rounded(loaded * (1 + drag)),
        }
    sure = {name: value[name] for name in value if name not in findings.undetermined}
    forward = -value["com_height_m"] * math.tan(math.radians(value["balance_offset_deg"]))
    fastest = DRIVING_SHARE * value["loaded_speed_rad_s"] * robot.wheels.radius_m
    changes: dict[str, Any] = {
        "body": {"com_height_m": value["com_height_m"], "com_forward_m": rounded(forward)},
        "motors": {name: value[name] for name in type(robot.motors).model_fields if name in value},
        "imu": {name: sure[name] for name in type(robot.imu).model_fields if name in sure},
        "control": {"max_speed_m_s": min(robot.control.max_speed_m_s, rounded(fastest))},
    }
    return validate(Robot, merged(robot.model_dump(), changes), "the fitted robot")


def _units(robot: Robot) -> dict[str, float]:
    """What 1 stands for, for the parameters that are multiples of the description."""
    motors = robot.motors
    return {
        "free_speed": motors.free_speed_rad_s / (1 + motors.load_drag),
        "stall_torque": motors.stall_torque_n_m,
        "rotor_inertia": motors.rotor_inertia_kg_m2,
        "com_height": robot.body.com_height_m,
    }


def calibrated_ranges(calibrated: Robot, findings: Findings) -> Ranges:
    """For what was determined; the rest keeps the usual ranges. The speed's range is the loaded speed's."""
    ranges, units = {}, _units(calibrated)
    for name, parameter in WORLD_NAMES.items():
        if name not in findings.undetermined:
            found = findings.estimates[name].times(1 / units.get(parameter, 1))
            ranges[parameter] = found.low - MARGINS[parameter], found.high + MARGINS[parameter]
    if "free_speed" in ranges:
        ranges["load_drag"] = (calibrated.motors.load_drag,) * 2
    if "balance_offset_deg" not in findings.undetermined:
        offset = findings.estimates["balance_offset_deg"]
        reach = calibrated.body.com_height_m * math.tan(math.radians(offset.high - offset.value))
        ranges |= {"com_forward_m": (-reach, reach), "imu_pitch_deg": (-OFFSET_MARGIN_DEG, OFFSET_MARGIN_DEG)}
    limited = {
        name: np.clip(ends, PARAMETERS[name].lowest, PARAMETERS[name].highest)
        for name, ends in ranges.items()
    }
    return {name: (rounded(low), rounded(high)) for name, (low, high) in limited.items()}


def spans(robot: Robot, ranges: Ranges) -> Ranges:
    """What ranges of worlds cover, in the names and units of the estimates."""
    world = {name: np.array(ends) for name, ends in full_ranges(robot, ranges).items()}
    units, body = _units(robot), robot.body
    covered = {name: world[parameter] * units.get(parameter, 1) for name, parameter in WORLD_NAMES.items()}
    free_speed = robot.motors.free_speed_rad_s * world["free_speed"] * world["motor_gain"]
    ahead = (body.com_forward_m + world["com_forward_m"])[:, None] / (body.com_height_m * world["com_height"])
    covered |= {
        "delay_s": world["delay_s"] + world["delay_steps"] * robot.control.period_s,
        "loaded_speed_rad_s": free_speed / (1 + world["load_drag"][::-1]),
        "stall_torque_n_m": covered["stall_torque_n_m"] * world["motor_gain"],
        "balance_offset_deg": world["imu_pitch_deg"] - np.degrees(np.arctan([ahead.max(), ahead.min()])),
        # Less noise than in training does no harm.
        "gyro_noise_rad_s": world["sensor_noise"] * [0, robot.imu.gyro_noise_rad_s],
        "accel_noise_m_s2": world["sensor_noise"] * [0, robot.imu.accel_noise_m_s2],
    }
    return {name: (rounded(low), rounded(high)) for name, (low, high) in covered.items()}


def placing(estimate: Estimate, span: tuple[float, float]) -> str:
    if estimate.high < span[0] or estimate.low > span[1]:
        return "outside"
    return "inside" if span[0] <= estimate.value <= span[1] else "probably outside"
