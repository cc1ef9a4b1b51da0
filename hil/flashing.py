"""Build the firmware for a policy and put it on a board, with the motors stopped first."""

from pathlib import Path

from teeter.common.errors import InputError, TeeterError
from teeter.common.native import cache_folder
from teeter.common.progress import console
from teeter.firmware.platformio_project import run_platformio, write_project
from teeter.firmware.protocol import IMAGES, REQUESTS
from teeter.hil.link import ATTEMPTS, LinkError, find_port, open_link
from teeter.hil.virtual_board import VIRTUAL_PORTS
from teeter.training.policy import Policy


def stop_motors(port: str) -> bool:
    """The base keeps its last duty while the ESP32 is being flashed. False if nothing could be asked."""
    with open_link(port) as link:
        try:
            if link.identify()["image"] != IMAGES["robot"]:
                return True  # the HIL image zeroed the base when it booted
        except LinkError:
            return False
        for _ in range(ATTEMPTS):
            if not link.ask("request", "status", kind=REQUESTS["stop"])["sample"]["channels"].any():
                return True
    raise TeeterError(f"the robot on {port} did not stop its motors; switch it off")


def flash(policy: Policy, environment: str = "bala2", port: str | None = None, upload: bool = True) -> Path:
    """Returns the folder that holds what was built."""
    upload = upload and environment != "native"
    if port in VIRTUAL_PORTS:
        raise InputError(f"{port} needs no flashing: each command builds it from the policy")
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
