from pathlib import Path

import click

from teeter.options import policy_argument, robot_option


@click.command("drive")
@policy_argument
@click.option(
    "--port", default="virtual", show_default=True, help="Or a robot's serial port or pyserial URL."
)
@click.option("--http-port", type=click.IntRange(0, 65535), default=0, help="Default: any that is free.")
@robot_option
def command(policy: Path | None, port: str, http_port: int, robot: Path | None) -> None:
    """Drive the simulated robot, or one on a cable, from a page in this computer's browser."""
    from teeter.hil.physical.driving import drive
    from teeter.hil.physical.session import open_session
    from teeter.training.policy import load_policy

    with open_session(load_policy(policy, robot), port, balancing=True, real_time=True) as session:
        drive(session, http_port, lambda url: click.echo(f"Open {url} to drive. Ctrl-C ends."))
