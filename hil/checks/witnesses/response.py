"""Whether the robot did as it was commanded, in direction and in size."""

import math

import numpy as np

from teeter.hil.bench.lock_step import Trace
from teeter.hil.checks.witnesses.definitions import Definitions, lagging
from teeter.hil.checks.witnesses.truth import true_motion
from teeter.training.robot.description import Robot

LEAST_GAIN, MOST_GAIN = 0.3, 1.7  # the motion as a share of the command: wide enough for a mediocre policy
MOST_SPIN = 0.25  # the mean turn rate when none is commanded, as a share of the largest command
RESPONSE_FALLS = 60  # a course of this many fall times gives a robot six to answer each command


def seconds_to_respond(robot: Robot) -> int:
    return math.ceil(RESPONSE_FALLS * robot.fall_time_s)


def command_gains(trace: Trace, defined: Definitions) -> dict[str, float]:
    """Of the simulated robot's true motion."""
    motion = true_motion(trace, defined)
    return gains_of(trace.command, motion.ground_speed, motion.yaw_rate, defined)


def gains_of(
    command: np.ndarray, ground_speed: np.ndarray, yaw_rate: np.ndarray, defined: Definitions
) -> dict[str, float]:
    """For each command that the policy observes. The course must last `seconds_to_respond`."""
    speed, turn = command.clip(-defined.largest_command, defined.largest_command).T
    gains = {}
    if "speed" in defined.interface.commands:  # a robot must lean before it can speed up, hence the lag
        gains["speed"] = _gain(speed, lagging(speed, 2 * defined.slow), ground_speed)
    if "turn rate" in defined.interface.commands:
        gains["turn rate"] = _gain(turn, turn, yaw_rate)
    return gains


def disobedience(name: str, gain: float) -> str:
    if LEAST_GAIN <= gain <= MOST_GAIN:
        return ""
    how = "goes the wrong way" if gain <= -LEAST_GAIN else "does not follow its command"
    limits = f"{LEAST_GAIN:.0%} to {MOST_GAIN:.0%}"
    return f"the robot {how}: it gave {gain:.0%} of the commanded {name}, not {limits}"


def unasked_turning(trace: Trace, defined: Definitions) -> str:
    unasked = true_motion(trace, defined).yaw_rate[trace.command[:, 1] == 0]
    return spinning(unasked.mean(), defined.largest_command[1])


def spinning(unasked_rad_s: float, largest_rad_s: float) -> str:
    spin, limit = abs(unasked_rad_s), MOST_SPIN * largest_rad_s
    return f"the robot turns at {spin:.2f} rad/s unasked (limit {limit:.2f})" if spin > limit else ""


def _gain(command: np.ndarray, asked: np.ndarray, true: np.ndarray) -> float:
    """From the later half of the lowest command to that of the highest, so a steady drift does not count."""
    lowest, highest = (np.flatnonzero(command == end) for end in (command.min(), command.max()))
    low, high = lowest[len(lowest) // 2 :], highest[len(highest) // 2 :]
    return float((true[high].mean() - true[low].mean()) / (asked[high].mean() - asked[low].mean()))
