"""Build the firmware for a policy and put it on a board, with the motors stopped first."""

import math
from pathlib import Path
from typing import Literal

from teeter.codegen.budget import BALA2, Overhead, check_budget
from teeter.codegen.parity import check_parity
from teeter.codegen.targets import Precision
from teeter.common.cache import cache_folder
from teeter.common.errors import InputError, TeeterError
from teeter.common.progress import console, progress
from teeter.common.validation import checked
from teeter.firmware.platformio_project import run_platformio, write_project
from teeter.firmware.protocol import IMAGES
from teeter.hil.client import Client
from teeter.hil.link import LinkError, find_port, open_link
from teeter.hil.virtual_board import VIRTUAL_PORTS
from teeter.training.policy import Policy, PolicySource, load_policy
from teeter.training.robot import Robot, RobotSource, load_robot


def stop_motors(port: str) -> bool:
    """The base keeps its last duty while the ESP32 is being flashed. False if nothing could be asked."""
    with open_link(port) as link:
        try:
            if link.greet()["image"] != IMAGES["robot"]:
                return True  # the HIL image zeroed the base when it booted
        except LinkError:
            return False
        Client(link).stop()
    return True


def _require_a_bala2(robot: Robot) -> None:
    """The robot image's drivers are for these chips alone, and would misread any others."""
    fitted = load_robot()
    doublings = (
        math.log2(robot.imu.counts_per_g / fitted.imu.counts_per_g),
        math.log2(robot.imu.counts_per_deg_s / fitted.imu.counts_per_deg_s),
    )
    has_range = any(abs(doublings[0] - n) < 0.01 for n in range(-1, 3)) and any(
        abs(doublings[1] - n) < 0.01 for n in range(4)
    )
    if not has_range or robot.motors.full_duty > fitted.motors.full_duty:
        raise InputError(
            f"{robot.name!r} has IMU scales or a full duty that the BALA2's chips do not; "
            "use --export and give the project its own drivers"
        )


def _verify(policy: Policy, environment: str, overhead: Overhead) -> None:
    """The HIL images drive no motors, so they may hold an actor that is over the budget."""
    program = policy.program
    with progress("Checking the actor"):
        checks = [check_parity(program.actor, program.header)]
    if environment == "bala2":
        checks.append(check_budget(program.actor, "esp32", policy.interface.period_s, overhead))
    for check in checks:
        if not check.passed:
            raise TeeterError(f"{policy.name} fails its {check.name} check: {check.summary}")


@checked
def flash(
    policy: PolicySource = None,
    *,
    robot: RobotSource = None,
    precision: Precision = "float32",
    port: str | None = None,
    environment: Literal["bala2", "bala2_hil", "native"] = "bala2",
    build_only: bool = False,
    export: Path | str | None = None,
) -> Path:
    """Returns the folder that holds what was built. With `export`, it only writes a project there."""
    if export and (port or build_only):
        raise InputError("--export only writes a project, so it takes no --port or --build-only")
    loaded = load_policy(policy, robot, precision)
    if not export:
        return _build(loaded, environment, port, upload=not build_only and environment != "native")
    _verify(loaded, environment, loaded.overhead)
    write_project(loaded.program, Path(export))
    console.print(f"Wrote a PlatformIO project. To build it: pio run -e {environment}, in this folder:")
    return Path(export)


def _build(policy: Policy, environment: str, port: str | None, upload: bool) -> Path:
    if environment == "bala2":
        _require_a_bala2(policy.robot)
    if port in VIRTUAL_PORTS:
        raise InputError(f"{port} needs no flashing: each command builds it from the policy")
    _verify(policy, environment, BALA2)  # whatever the description says, these are its drivers
    port = (port or find_port()) if upload else None
    if port and not stop_motors(port):
        console.print(
            f"The firmware on {port} does not answer, so its motors cannot be stopped from here. "
            "Lay the robot down with its wheels free: they keep their speed during the upload."
        )
    project = cache_folder() / "platformio"
    write_project(policy.program, project)
    run_platformio(project, environment)
    if port:
        stop_motors(port)  # again, since a build can take minutes and the robot may have been restarted
        run_platformio(project, environment, port)
    return project / ".pio" / "build" / environment
