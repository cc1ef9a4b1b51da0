"""Speed and turn commands such as a driver gives."""

import numpy as np

from teeter.training.robot.description import Robot


def draw_commands(robot: Robot, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows of (m/s, rad/s): some at rest, some straight or on the spot, some at full stick."""
    stick = rng.uniform(-1.15, 1.15, (count, 2)).clip(-1, 1)
    moving = (rng.random((count, 1)) > 0.25) & (rng.random((count, 2)) > 0.2)
    return stick * moving * robot.control.full_stick
