"""`teeter validate`"""

from typing import Any

import click

from teeter.common import defaults
from teeter.options import PATH, cable_options, finish, json_option, policy_command, starting


@policy_command("validate")
@click.option("--out", type=PATH, required=True, help="Folder for the report and logs; new or empty.")
@cable_options
@click.option("--trials", type=int, default=defaults.TRIALS, help="In each stage.")
@click.option("--seconds", type=int, default=defaults.TRIAL_SECONDS, help="Of each trial.")
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Try a policy on the robot in stages: motors off, wheels up, limited duty, free."""
    with starting():
        from teeter import validate

    finish(validate(**options), as_json)
