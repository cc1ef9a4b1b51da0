"""Worlds that training never draws. Choices are made on validation worlds; test worlds give the verdict."""

import numpy as np

from teeter.common.defaults import Stage
from teeter.training.robot.description import Robot
from teeter.training.worlds import PARAMETERS, Ranges, draw_worlds, worlds_at

# A recipe's seed is below 2**32, so no training stream can be one of these.
SEEDS: dict[Stage, int] = {"validation": 2**32 + 1, "test": 2**32 + 2}


def held_out_worlds(robot: Robot, ranges: Ranges, count: int, stage: Stage) -> np.ndarray:
    """The same for every policy. A larger count extends a smaller one."""
    return draw_worlds(robot, ranges, count, SEEDS[stage])


def corner_worlds(robot: Robot, ranges: Ranges, count: int) -> np.ndarray:
    """Validation worlds whose values crowd towards the ends of their ranges, where falls are."""
    quantiles = np.random.default_rng(SEEDS["validation"]).beta(0.3, 0.3, (count, len(PARAMETERS)))
    return worlds_at(robot, ranges, quantiles)
