"""`teeter drive`"""

from typing import Any

import click

from teeter.options import POLICY_HELP, policy_options, starting


@click.command("drive", epilog=POLICY_HELP)
@policy_options
@click.option(
    "--port", default="virtual", show_default=True, help="A serial port, a pyserial URL or virtual."
)
@click.option("--http-port", type=int, default=0, help="For the page. Default: any that is free.")
def command(**options: Any) -> None:
    """Drive the simulated robot, or one on a cable, from a page in this computer's browser."""
    with starting():
        from teeter import drive

    drive(**options)
