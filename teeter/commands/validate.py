from pathlib import Path

import click

from teeter.options import PATH, finish, json_option, policy_argument, robot_option


@click.command("validate")
@policy_argument
@click.option("--out", type=PATH, required=True, help="Folder for the report and logs; new or empty.")
@click.option("--port", help="A serial port, a pyserial URL or virtual. Default: the one board plugged in.")
@click.option("--trials", type=click.IntRange(1, 100), default=3, show_default=True, help="In each stage.")
@click.option("--seconds", type=click.IntRange(8, 600), default=10, show_default=True, help="Of each trial.")
@robot_option
@click.option("--yes", is_flag=True, help="Move the wheels without asking first.")
@json_option
def command(
    policy: Path | None,
    out: Path,
    port: str | None,
    trials: int,
    seconds: int,
    robot: Path | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Try a policy on the robot in stages: motors off, wheels up, limited duty, free."""
    from teeter.hil.physical.session import open_session
    from teeter.hil.physical.validation import Criteria, Validation, refuse_used_folder
    from teeter.training.policy import load_policy

    refuse_used_folder(out)
    with open_session(load_policy(policy, robot), port, yes) as session:
        report = Validation(session, out, Criteria(trials, seconds)).run()
    finish(report, as_json)
