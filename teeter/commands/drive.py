"""`teeter drive`"""

from typing import Any

import click

from teeter.common import defaults
from teeter.options import given, policy_command, starting


@policy_command("drive")
@click.option("--port", default=defaults.DRIVE_PORT, help="A serial port, a pyserial URL or virtual.")
@click.option("--http-port", type=int, help="For the page. Default: any that is free.")
def command(**options: Any) -> None:
    """Drive the simulated robot, or one on a cable, from a page in this computer's browser."""
    with starting():
        from teeter import drive

    drive(**given(options))
