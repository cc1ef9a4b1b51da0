"""`teeter record`"""

from typing import Any

import click

from teeter.common import defaults
from teeter.options import PATH, cable_options, finish, json_option, policy_command, starting


@policy_command("record")
@click.option("--out", type=PATH, required=True, help="The CSV log to write; it must not exist.")
@cable_options
@click.option("--seconds", type=int, default=defaults.RECORD_SECONDS, help="Of balancing.")
@click.option("--excite", is_flag=True, help="Be guided through the course for teeter identify.")
@click.option("--untethered", is_flag=True, help="Record on the robot, unplugged.")
@click.option("--download", is_flag=True, help="Fetch a log that is still on the robot.")
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Record the robot's sensors and duty, every period."""
    with starting():
        from teeter import record

    finish(record(**options), as_json)
