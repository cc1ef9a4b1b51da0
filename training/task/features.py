"""How each network input is scaled, and how it changes when the robot is turned round or mirrored."""

from typing import NamedTuple

from teeter.training.policy.interface import UNITS, Interface
from teeter.training.robot.description import Robot

# Bit 0: changes sign when front and back trade places. Bit 1: when left and right do.
MIRRORS = 4
EVEN, LENGTHWISE, TURNING, BOTH = range(MIRRORS)

_TURNING = {
    "yaw_rate",
    "turn_command",
    "turn_reference",
    "heading_error",
    "steer",
    "steer_medium",
    "tutorial_turn_command",
}
ONE_SIDED = {"wheel_rate_left", "wheel_rate_right"}


class Feature(NamedTuple):
    """`scale` is a typical size. `parity` is None if a mirror image is not just a change of sign."""

    scale: float
    parity: int | None


def signal_features(robot: Robot, interface: Interface) -> list[Feature]:
    lean, speed = 0.15, interface.max_speed_m_s
    by_unit = {"rad": lean, "rad/s": 1.5 * lean / robot.fall_time_s, "m/s": 0.6 * speed, "duty": 0.5}
    by_name = {
        "shake": 0.5 * by_unit["rad/s"],
        "distance_error": 0.5 * interface.distance_limit_m,
        "heading_error": 0.5 * interface.heading_limit_rad,
        **dict.fromkeys(["yaw_rate", "turn_command", "turn_reference"], 0.6 * interface.max_turn_rad_s),
        **dict.fromkeys(["steer", "steer_medium"], 0.25),
        **dict.fromkeys(ONE_SIDED, speed / robot.wheels.radius_m),
    }
    parity = {"shake": EVEN, **dict.fromkeys(_TURNING, TURNING), **dict.fromkeys(ONE_SIDED, None)}
    return [
        Feature(by_name.get(name, by_unit.get(UNITS[name], 1.0)), parity.get(name, LENGTHWISE))
        for name in interface.observations
    ]
