"""Arguments that several subcommands take, and the way that they all end."""

from collections.abc import Callable
from pathlib import Path

import click

from teeter.common.checks import Report
from teeter.common.files import to_json

PATH = click.Path(path_type=Path)

policy_argument = click.argument("policy", type=PATH, required=False)
robot_option = click.option("--robot", type=PATH, help="Robot description. Default: the policy's own.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def finish(report: Report, as_json: bool) -> None:
    """Print the report, and exit with 0 if every check passed or 1 if not."""
    click.echo(to_json(report.as_json()) if as_json else str(report))
    click.get_current_context().exit(0 if report.passed else 1)


def training_options(command: Callable[..., None]) -> Callable[..., None]:
    """What `train` and `run` both take."""
    for decorate in (
        json_option,
        click.option(
            "--robot", type=PATH, help="Robot description. Default: the recipe's, or the BALA2 Fire."
        ),
        click.option("--seed", type=int, help="Use this seed in place of the recipe's."),
        click.option("--resume", is_flag=True, help="Go on from the run's last checkpoint."),
        click.option("--out", type=PATH, required=True, help="Folder for the run; new or empty."),
        click.argument("recipe", required=False),
    ):
        command = decorate(command)
    return command
