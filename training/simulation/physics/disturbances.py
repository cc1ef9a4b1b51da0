"""Random pushes on the body and knocks on the axles."""

import numpy as np

from teeter.training.robot.description import Robot

KNOCKS_PER_S = 10


class Disturbances:
    """`force` is the horizontal push on each robot, in newtons along the floor's x and y."""

    def __init__(self, robot: Robot, worlds: np.ndarray) -> None:
        self._robot = robot
        self._worlds = worlds
        self.force = np.zeros((len(worlds), 2))
        self._left_s = np.zeros(len(worlds))

    def restart(self, robots: np.ndarray) -> None:
        self.force[robots] = self._left_s[robots] = 0

    def push(self, robots: np.ndarray, impulse_m_s: np.ndarray, duration_s: np.ndarray | float) -> None:
        period = self._robot.control.period_s
        self._left_s[robots] = np.maximum(np.rint(np.divide(duration_s, period)), 1) * period
        self.force[robots] = self._robot.mass_kg * impulse_m_s / self._left_s[robots, None]

    def advance(self, rng: np.random.Generator) -> np.ndarray:
        """Start and end pushes for the coming period, and return its knocks in N·m."""
        period, worlds = self._robot.control.period_s, self._worlds
        self.force[self._left_s < period / 2] = 0
        chance = rng.random((2, len(worlds)))
        pushed = np.flatnonzero((chance[0] < worlds["pushes_per_s"] * period) & (worlds["push"] > 0))
        if len(pushed):
            size, turn = rng.random((2, len(pushed), 1))
            direction = np.cos(2 * np.pi * (turn - [0, 0.25]))
            size *= worlds["push"][pushed, None] * self._robot.top_speed_m_s
            self.push(pushed, size * direction, worlds["push_s"][pushed])
        self._left_s -= period
        largest = (
            (chance[1] < KNOCKS_PER_S * period) * worlds["axle_torque"] * self._robot.motors.stall_torque_n_m
        )
        return largest[:, None] * rng.uniform(-1, 1, self.force.shape)
