from pathlib import Path
from typing import Any

import click

from teeter.options import PATH, finish, json_option, policy_argument, robot_option


@click.command("hil")
@policy_argument
@click.option("--port", required=True, help="A serial port, a pyserial URL, virtual or xtensa.")
@click.option("--faults", is_flag=True, help="Also inject every fault case.")
@click.option("--real-time", is_flag=True, help="Also run against the clock, and report latency.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write report.html, report.json, junit.xml and the traces here.",
)
@click.option("--precision", type=click.Choice(["float32", "int16", "int8"]), default="float32")
@robot_option
@click.option("--wired-as", type=PATH, help="Give the simulated robot this description's signs and channels.")
@click.option(
    "--steps",
    "replay_steps",
    type=click.IntRange(1, 10**8),
    default=4000,
    show_default=True,
    help="To replay.",
)
@click.option("--seconds", type=click.IntRange(1, 600), default=10, show_default=True, help="Of closed loop.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--sanitize", is_flag=True, help="Build the virtual board with address and undefined checks.")
@json_option
def command(
    policy: Path | None,
    port: str,
    robot: Path | None,
    precision: str,
    wired_as: Path | None,
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Test the firmware on a board, against a simulated robot."""
    from teeter.hil.api import Options, run_hil
    from teeter.hil.precision import load_at_precision
    from teeter.training.robot import load_robot

    chosen = Options(wired_as=load_robot(wired_as) if wired_as else None, **options)
    if out:
        from teeter.hil.reports import claim_folder, write_hil_report

        claim_folder(out)
    report = run_hil(loaded := load_at_precision(policy, robot, precision), port, chosen)
    if out:
        write_hil_report(report, loaded, port, out)
    finish(report, as_json)
