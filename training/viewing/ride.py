"""One robot to watch: following a script of commands, or the keyboard."""

from dataclasses import replace

import numpy as np

from teeter.common.defaults import RangeSet
from teeter.training.robot.description import Robot
from teeter.training.simulation.held_out import SEEDS, held_out_worlds
from teeter.training.simulation.subject import Subject
from teeter.training.simulation.trial import COMMAND_S, ClosedLoop, Episodes
from teeter.training.worlds import named_ranges

# In full sticks of (speed, turn): stand, drive, curve, reverse, spin, stop.
TOUR = ((0, 0), (0.6, 0), (0.4, 0.5), (-0.6, 0), (0, -0.8), (0, 0))
TOUR_LEAN = 0.1


class Ride:
    """`stick` overrides the script while it is not None."""

    def __init__(self, subject: Subject, episodes: Episodes) -> None:
        self.subject, self.episodes = replace(subject, threads=1), episodes
        self.restart()

    def restart(self) -> None:
        self.loop = ClosedLoop(self.subject, self.episodes)
        self.stick: np.ndarray | None = None

    @property
    def time_s(self) -> float:
        return self.loop.steps * self.loop.period_s

    @property
    def command(self) -> np.ndarray:
        if self.stick is None:
            return self.episodes.commands_at(self.loop.steps, self.loop.period_s)[0]
        return self.stick * self.subject.robot.control.full_stick

    def advance_to(self, time_s: float) -> None:
        while self.loop.steps < round(time_s / self.loop.period_s):
            self.loop.step(self.command)

    def push(self, impulse_m_s: float) -> None:
        self.loop.simulator.push(impulse_m_s * self.loop.simulator.forward)

    def outcome(self) -> str:
        if self.loop.upright[0]:
            distance = np.hypot(*self.loop.simulator.position[0])
            return f"stayed up for {self.time_s:.1f} s, {distance:.2f} m from its start [simulated]"
        return f"fell at {self.loop.fell_at_s[0]:.2f} s [simulated]"


def tour(robot: Robot, worlds: RangeSet, number: int) -> Episodes:
    """A short drive in one validation world, counted from 1."""
    world = held_out_worlds(robot, named_ranges(robot, worlds), number, "validation")[-1:]
    commands = np.array([TOUR]) * robot.control.full_stick
    return Episodes(world, np.array([TOUR_LEAN]), commands, SEEDS["validation"], len(TOUR) * COMMAND_S)
