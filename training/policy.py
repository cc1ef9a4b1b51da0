"""A POLICY, as every command takes it: a run folder, an ONNX file or the one in the package."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from pydantic import GetPydanticSchema
from pydantic_core.core_schema import is_instance_schema

from teeter.codegen.budget import BALA2, Overhead
from teeter.codegen.compiler import compile_model
from teeter.codegen.targets import Precision
from teeter.common.errors import InputError
from teeter.common.validation import checked
from teeter.firmware.program import Program
from teeter.training.interface import Interface, core_settings, from_metadata, tutorial_interface
from teeter.training.robot import Robot, RobotSource, load_robot
from teeter.training.run_folder import RunFolder

SHIPPED = Path(__file__).parent / "shipped" / "actor.onnx"
_SIZES = re.compile(r"#define ACTOR_(?:OBS|ACTION)_SIZE (\d+)")


@dataclass(frozen=True)
class Policy:
    path: Path
    robot: Robot
    interface: Interface
    program: Program
    trained_for: Robot | None  # as its metadata says; `robot` may be another

    @property
    def name(self) -> str:
        return "shipped" if self.path == SHIPPED else self.path.resolve().name.removesuffix(".onnx")

    @property
    def overhead(self) -> Overhead:
        """What the rest of the firmware takes of each period."""
        bus_s = self.robot.control.bus_s
        return BALA2 if bus_s is None else replace(BALA2, bus_s=bus_s)


# A run folder, an ONNX file, a loaded policy, or None for the one in the package.
PolicySource = Annotated[Policy, GetPydanticSchema(lambda *_: is_instance_schema(Policy))] | Path | str | None


def locate(path: Path | str | None) -> Path:
    """The word shipped stands for the policy in the package, unless a file has that name."""
    return SHIPPED if path is None or (str(path) == "shipped" and not Path(path).exists()) else Path(path)


@checked
def load_policy(
    path: PolicySource = None, robot: RobotSource = None, precision: Precision = "float32"
) -> Policy:
    """Bind a policy to `robot`, or else to the robot that it was trained for.

    A run folder brings its own `actor.h`, so that checks judge the very file that its owner would copy.
    Integers are calibrated in the simulator with fixed seeds, so that every command gets the same ones.
    """
    if isinstance(path, Policy):
        if robot is not None or precision not in ("float32", path.program.actor.precision):
            raise InputError("a loaded policy already has its robot and precision; give them to load_policy")
        return path
    path = locate(path)
    run = RunFolder.finished(path) if path.is_dir() else None
    calibration = None
    if precision != "float32":
        from teeter.training.calibration import simulated_observations  # which itself loads policies

        calibration = simulated_observations(path)
    actor = compile_model(run.model if run else path, precision=precision, calibration=calibration)
    header = _stored_header(run, actor.header) if run and calibration is None else actor.header
    robot = None if robot is None else load_robot(robot)
    if actor.obs_size is None or actor.action_size != 2:
        raise InputError(f"{path}: a balancing policy has one input, no state and two outputs")
    if described := from_metadata(actor.metadata, path):
        if run and not robot and run.robot.exists() and load_robot(run.robot) != described[1]:
            raise InputError(f"{run.robot} has been edited since training; to use it, name it with --robot")
        interface, robot = described[0], robot or described[1]
    elif actor.obs_size in (4, 6):
        robot = robot or load_robot()
        interface = tutorial_interface(robot, actor.obs_size)
    else:
        raise InputError(
            f"{path}: no metadata says what its {actor.obs_size} inputs mean, and tutorial actors have 4 or 6"
        )
    if actor.obs_size != len(interface.observations):
        raise InputError(f"{path}: it has {actor.obs_size} inputs, but names {len(interface.observations)}")
    program = Program(core_settings(robot, interface), actor, header)
    return Policy(path, robot, interface, program, described[1] if described else None)


def _stored_header(run: RunFolder, generated: str) -> str:
    """One of another size would read or write past the core's arrays."""
    stored = run.header.read_text(encoding="utf-8-sig", errors="replace")
    if _SIZES.findall(stored) != _SIZES.findall(generated):
        raise InputError(f"{run.header} has other inputs or outputs than {run.model.name}; compile it again")
    return stored
