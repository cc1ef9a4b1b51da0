"""A simulated robot in lock-step with the firmware: its sensors go to the board, and the duty comes back."""

from dataclasses import dataclass

import numpy as np

from teeter.firmware import protocol
from teeter.firmware.protocol import DTYPES, STARTS
from teeter.firmware.wiring import Wiring
from teeter.hil.rig import Rig
from teeter.training.interface import core_settings, from_metadata
from teeter.training.policy import Policy
from teeter.training.robot import Robot, load_robot
from teeter.training.simulator import Simulator
from teeter.training.worlds import Ranges, draw_worlds


@dataclass(frozen=True)
class Trace:
    """One row per period. All but `results`, which the board sent, is the simulator's."""

    period_s: float
    results: np.ndarray
    accel: np.ndarray
    gyro: np.ndarray
    counts: np.ndarray
    duty: np.ndarray
    command: np.ndarray
    rotation: np.ndarray
    position: np.ndarray

    def __len__(self) -> int:
        return len(self.results)

    @property
    def time_s(self) -> np.ndarray:
        return np.arange(len(self)) * self.period_s

    @property
    def tilt_deg(self) -> np.ndarray:
        return np.degrees(np.arccos(self.rotation[:, 2, 2].clip(-1, 1)))


def trained_robot(policy: Policy) -> Robot:
    """The description that the policy came with, even if it has since been bound to another."""
    described = from_metadata(policy.program.actor.metadata, policy.path)
    return described[1] if described else load_robot()


def rewired(robot: Robot, like: Robot) -> Robot:
    imu = robot.imu.model_copy(update={"axes": like.imu.axes})
    return robot.model_copy(update={"imu": imu, "wiring": like.wiring})


class Bench:
    """The simulated robot is the policy's, but wired as `wired_as`, whatever the firmware believes."""

    def __init__(
        self,
        rig: Rig,
        policy: Policy,
        wired_as: Robot | None = None,
        ranges: Ranges | None = None,
        seed: int = 0,
    ) -> None:
        self.rig, self.robot = rig, (robot := rewired(policy.robot, wired_as or trained_robot(policy)))
        self.period_s = robot.control.period_s
        self.simulator = Simulator(robot, draw_worlds(robot, ranges or {}, 1, seed), seed)
        self.wiring = Wiring(core_settings(robot, policy.interface))
        self.next_step = protocol.new("step", start=STARTS["armed"])
        self.command = (0.0, 0.0)
        self._readings = self.next_step["readings"]
        self._rows: list[tuple] = []

    def step(self) -> None:
        simulator = self.simulator
        sensed = simulator.sense()
        self.wiring.readings(*sensed, self._readings)
        self.next_step["command"] = self.command
        payload = self.rig.exchange(self.next_step)
        self.next_step["start"] = STARTS["none"]
        duty = self.wiring.duty(np.frombuffer(payload, DTYPES["result"])["applied"])
        truth = simulator.rotation.copy(), simulator.position.copy()
        self._rows.append((payload, *sensed, duty, (self.command,), *truth))
        simulator.step(duty)

    def run(self, seconds: float) -> None:
        for _ in range(round(seconds / self.period_s)):
            self.step()

    def trace(self) -> Trace:
        payloads, *columns = zip(*self._rows, strict=True)
        return Trace(self.period_s, self.rig.results(list(payloads)), *map(np.concatenate, columns))
