from pathlib import Path

import click

from teeter.options import PATH, policy_argument, robot_option


@click.command("flash")
@policy_argument
@click.option("--precision", type=click.Choice(["float32", "int16", "int8"]), default="float32")
@robot_option
@click.option("--port", help="The board's serial port. Default: the one board that is plugged in.")
@click.option(
    "--env",
    "environment",
    type=click.Choice(["bala2", "bala2_hil", "native"]),
    default="bala2",
    show_default=True,
    help="The robot, the HIL image for any ESP32, or the HIL image for this computer.",
)
@click.option("--build-only", is_flag=True, help="Build, and leave the board alone.")
@click.option("--export", type=PATH, help="Only write a self-contained PlatformIO project to this folder.")
def command(
    policy: Path | None,
    robot: Path | None,
    precision: str,
    port: str | None,
    environment: str,
    build_only: bool,
    export: Path | None,
) -> None:
    """Check the actor, stop the robot's motors, then build and upload the firmware."""
    from teeter.hil.flashing import export_project, flash
    from teeter.hil.precision import load_at_precision

    loaded = load_at_precision(policy, robot, precision)
    if export:
        click.echo(export_project(loaded, export, environment))
    else:
        click.echo(flash(loaded, environment, port, upload=not build_only))
