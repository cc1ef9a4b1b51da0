"""`teeter drive`"""

from typing import Any

import click

from teeter.options import policy_options, starting


@click.command("drive")
@policy_options
@click.option(
    "--port", default="virtual", show_default=True, help="Or a robot's serial port or pyserial URL."
)
@click.option("--http-port", type=int, default=0, help="Default: any that is free.")
def command(**options: Any) -> None:
    """Drive the simulated robot, or one on a cable, from a page in this computer's browser."""
    with starting():
        from teeter import drive

    drive(**options)
