from pathlib import Path

import click

from teeter.options import PATH, finish, json_option, policy_argument, robot_option


@click.command("doctor")
@policy_argument
@click.option("--port", help="A serial port, a pyserial URL or virtual. Default: the one board plugged in.")
@robot_option
@click.option("--out", type=PATH, help="For the corrected description. Default: --robot's, or robot.toml.")
@click.option("--status", is_flag=True, help="Only show the robot's state and counters.")
@click.option("--yes", is_flag=True, help="Move the wheels without asking first.")
@click.option("--wired-as", type=PATH, help="Give the virtual robot this description's signs and channels.")
@json_option
def command(
    policy: Path | None,
    port: str | None,
    robot: Path | None,
    out: Path | None,
    status: bool,
    yes: bool,
    wired_as: Path | None,
    as_json: bool,
) -> None:
    """Check a robot's axes, directions, dead band and timing, and correct its description."""
    from teeter.hil.physical import doctor
    from teeter.hil.physical.session import open_session
    from teeter.training.policy import load_policy
    from teeter.training.robot import load_robot

    corrected = None if status else doctor.destination(robot, out)
    simulated = load_robot(wired_as) if wired_as else None
    with open_session(load_policy(policy, robot), port, yes, simulated) as session:
        report = doctor.run_doctor(session, robot, corrected) if corrected else doctor.read_status(session)
    finish(report, as_json)
