"""What the robot is doing in each row of a log: balancing, running its wheels in the air, or neither."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from teeter.training.identification.body import COMMON, Body, forward_force
from teeter.training.identification.motion import Motion
from teeter.training.robot.description import GRAVITY, Robot

UPRIGHT = 0.7 * GRAVITY
RESPONSE_S = 0.04  # smoothing that leaves the motion and removes the encoders' steps
WINDOW_S = 0.25
MARGIN_S = 0.2
IN_THE_AIR = 0.2  # the body's reaction to the wheels, as a share of what balancing would bring
IMU_LAGS_S = (0.0, 0.045)  # any that a world can have is near enough to one of these
CALM_RAD_S = 0.6
SHORTEST_STAGE_S = 0.5


class Stages(NamedTuple):
    balancing: np.ndarray
    lifted: np.ndarray


def find_stages(motion: Motion, robot: Robot) -> Stages:
    """On the floor, the body must lean or swing for the wheels to speed up. In the air it need not."""
    body, swing = Body.described(robot), motion.rate_of(motion.gyro[:, 1])
    whole = ~motion.near(motion.broken, 2 * motion.period)
    needed = body.torque_on_wheels(motion.wheel_acceleration @ COMMON, 0 * swing)
    given = body.torque_on_body(forward_force(motion, robot), swing) - body.torque_on_wheels(0 * swing, swing)
    needed, given = (
        motion.smooth(torque * whole, RESPONSE_S) - motion.smooth(torque * whole, WINDOW_S)
        for torque in (needed, given)
    )
    power = motion.smooth(needed**2, WINDOW_S)
    one_count = body.rolling_inertia * 2 * np.pi / robot.wheels.counts_per_turn / RESPONSE_S**2
    telling = power > max(0.25 * one_count, 0.005 * body.moment * GRAVITY) ** 2
    if not telling.any():
        return Stages(telling, telling)
    nearest = ndimage.distance_transform_edt(~telling, return_distances=False, return_indices=True)[0]
    reacts = motion.smooth(given**2, WINDOW_S)[nearest] > IN_THE_AIR**2 * power[nearest]
    # A trembling hand moves a tall body as much as balancing would, but not in step with the wheels.
    # So does a push on the floor, so such rows are in neither stage.
    in_step = np.max(
        [np.abs(motion.smooth(motion.earlier(given, lag_s) * needed, WINDOW_S)) for lag_s in IMU_LAGS_S],
        axis=0,
    )
    follows = reacts & (in_step[nearest] > IN_THE_AIR * power[nearest])

    driven = motion.near(np.abs(motion.duty).sum(axis=1) > 0, WINDOW_S)
    upright = motion.smooth(motion.accel[:, 2], 0.1) > UPRIGHT
    calm = motion.smooth((motion.gyro**2).sum(axis=1), 0.1) < CALM_RAD_S**2
    # A fallen robot's controller asks for full duty, while its wheels scrape the floor.
    flat_out = motion.smooth(np.abs(motion.duty).max(axis=1) > 0.98, 0.5) > 0.7

    def stage(rows: np.ndarray) -> np.ndarray:
        inside = ~motion.near(~rows, MARGIN_S + SHORTEST_STAGE_S / 2)
        return motion.near(inside, SHORTEST_STAGE_S / 2) & ~motion.near(motion.broken, 0.1)

    return Stages(stage(follows & driven & upright), stage(~reacts & calm & (upright | ~flat_out)))
