from pathlib import Path
from typing import Any

import click

from teeter.options import PATH, finish, json_option, policy_argument, robot_option


@click.command("record")
@policy_argument
@click.option("--out", type=PATH, required=True, help="The CSV log to write; it must not exist.")
@click.option("--port", help="A serial port, a pyserial URL or virtual. Default: the one board plugged in.")
@click.option("--seconds", type=click.IntRange(1, 86_400), default=30, show_default=True)
@click.option("--excite", is_flag=True, help="Be guided through the course for teeter identify.")
@click.option("--untethered", "way", flag_value="untethered", help="Record on the robot, unplugged.")
@click.option("--download", "way", flag_value="download", help="Fetch a log that is still on the robot.")
@robot_option
@click.option("--yes", is_flag=True, help="Move the wheels without asking first.")
@json_option
def command(
    policy: Path | None, port: str | None, robot: Path | None, yes: bool, as_json: bool, **options: Any
) -> None:
    """Record the robot's sensors and duty, every period."""
    from teeter.hil.physical.recording import run_record
    from teeter.training.policy import load_policy

    finish(run_record(load_policy(policy, robot), port, agrees=yes, **options), as_json)
