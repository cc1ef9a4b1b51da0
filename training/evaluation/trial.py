"""One deterministic trial of a controller in each of many worlds, through the C control path."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from teeter.firmware.batch import Actor, CompiledActor, ControlBatch
from teeter.firmware.wiring import Settings
from teeter.training.commands import draw_commands
from teeter.training.policy import Policy
from teeter.training.robot import Robot
from teeter.training.simulator import Simulator

START_LEAN = 0.05
COMMAND_S = 2.5
SETTLING_S = 1.0
WINDOW_S = 0.1
PUSH_AT_S = 1.0
PUSH_S = 0.05


@dataclass(frozen=True)
class Subject:
    """A controller under test."""

    robot: Robot
    settings: Settings
    actor: Actor

    @classmethod
    def of(cls, policy: Policy) -> "Subject":
        return cls(policy.robot, policy.program.settings, CompiledActor(policy.program.header))


@dataclass(frozen=True)
class Outcome:
    """One value per world. Errors are the rms of 100 ms means, in columns of m/s and rad/s."""

    upright: np.ndarray
    drift_m: np.ndarray
    chatter: np.ndarray
    effort: np.ndarray
    error: np.ndarray
    settled_error: np.ndarray

    def median(self, values: np.ndarray) -> float:
        """Over the robots that stayed up."""
        return float(np.median(values[self.upright])) if self.upright.any() else float("nan")


def run_trial(
    subject: Subject,
    worlds: np.ndarray,
    seed: int,
    seconds: float = 10.0,
    drive: bool = False,
    push_m_s: np.ndarray | None = None,
    fine: bool = True,
    watch: Callable[[Simulator], None] | None = None,
) -> Outcome:
    """Start each robot from a small lean that it does not know of, then stand or follow stepped commands.

    A robot whose motors are cut counts as fallen. The same seed gives every subject the same leans, commands
    and noise. `push_m_s` is a forward impulse for each world; `watch` is called after every period.
    """
    robot, count, rng = subject.robot, len(worlds), np.random.default_rng([seed, 1])
    period = robot.control.period_s
    window = round(WINDOW_S / period)
    simulator, core = Simulator(robot, worlds, seed, fine), ControlBatch(subject.settings, count)
    simulator.restart(pitch=rng.uniform(-START_LEAN, START_LEAN, count))

    windows, per_command = round(seconds / WINDOW_S), round(COMMAND_S / WINDOW_S)
    errors = np.zeros((windows, count, 2))
    commands, last_duty, squared_change, squared_duty = np.zeros((4, count, 2))
    fell = np.zeros(count, bool)
    for index in range(windows):
        if drive and index % per_command == 0:
            commands = draw_commands(robot, count, rng)
        if push_m_s is not None and index == round(PUSH_AT_S / WINDOW_S):
            simulator.push(push_m_s[:, None] * simulator.forward, PUSH_S)
        for _ in range(window):
            duty = core.actuate(subject.actor(core.observe(*simulator.sense(), commands)))
            simulator.step(duty)
            fell |= simulator.fallen | ~core.armed
            errors[index, :, 0] += simulator.speed / window
            errors[index, :, 1] += simulator.yaw_rate / window
            squared_change += (duty - last_duty) ** 2
            squared_duty += duty**2
            last_duty = duty
            if watch:
                watch(simulator)
        errors[index] -= commands
        if fell.all():
            break

    settled = np.arange(windows) % per_command >= round(SETTLING_S / WINDOW_S)
    return Outcome(
        upright=~fell,
        drift_m=np.hypot(*simulator.position.T),
        chatter=np.sqrt(squared_change.mean(axis=1) / (windows * window)),
        effort=np.sqrt(squared_duty.mean(axis=1) / (windows * window)),
        error=np.sqrt(np.mean(errors**2, axis=0)),
        settled_error=np.sqrt(np.mean(errors[settled] ** 2, axis=0)),
    )
