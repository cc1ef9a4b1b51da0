"""`teeter flash`"""

from typing import Any

import click

from teeter.firmware.board_table import DEFAULT_ENVIRONMENT, ENVIRONMENTS
from teeter.options import PATH, policy_command, starting


@policy_command("flash")
@click.option("--port", help="The board's serial port. Default: the one board that is plugged in.")
@click.option(
    "--env",
    "environment",
    type=click.Choice(ENVIRONMENTS),
    default=DEFAULT_ENVIRONMENT,
    help="The robot, the HIL image for any ESP32, or the HIL image for this computer.",
)
@click.option("--build-only", is_flag=True, help="Build, and leave the board alone.")
@click.option("--export", type=PATH, help="Only write a self-contained PlatformIO project to this folder.")
@click.option("--allow-fall", is_flag=True, help="Go on even if the simulated robot falls or disobeys.")
@click.option("--allow-assumed-wiring", is_flag=True, help="Go on even if the wiring is a guess.")
@click.option(
    "--yes", is_flag=True, help="The wheels are free: upload without asking, even if no stop is confirmed."
)
def command(**options: Any) -> None:
    """Check the policy in simulation, stop the robot's motors, then build and upload the firmware."""
    with starting():
        from teeter import flash

    click.echo(flash(**options))
