"""What a trial puts to the test. Making one does not import MuJoCo, which is slow."""

from dataclasses import dataclass

from teeter.firmware.batch import Actor
from teeter.firmware.wiring import Settings
from teeter.training.robot.description import Robot


@dataclass(frozen=True)
class Subject:
    """A controller under test. `threads` limits those of its simulators."""

    robot: Robot
    settings: Settings
    actor: Actor
    threads: int | None = None
