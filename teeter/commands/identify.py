"""`teeter identify`"""

from typing import Any

import click

from teeter.options import PATH, finish, json_option, robot_option, starting


@click.command("identify")
@click.argument("log", type=PATH)
@click.option("--out", type=PATH, required=True, help="Folder for robot.toml, recipe.toml and report.html.")
@robot_option
@click.option(
    "--policy", type=PATH, help="Compare with this policy's training ranges. Default: the shipped one."
)
@click.option(
    "--load-drag", type=float, help="As an earlier log showed it, if this one never lifts the wheels."
)
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Fit the simulator to a log of your robot.

    LOG is a CSV file, from teeter record or from your own firmware.
    """
    with starting():
        from teeter import identify

    finish(identify(**options), as_json)
