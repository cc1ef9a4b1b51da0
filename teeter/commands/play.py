"""`teeter play`"""

from typing import Any

import click

from teeter.options import PATH, policy_argument, robot_option


@click.command("play")
@policy_argument
@robot_option
@click.option(
    "--worlds", type=click.Choice(["nominal", "usual", "hard"]), default="nominal", show_default=True
)
@click.option("--replay", type=PATH, help="An evaluation's folder, or its worst_worlds.toml.")
@click.option(
    "--case", type=click.IntRange(1, 100_000), default=1, help="Which world, or which case to replay."
)
@click.option("--video", type=PATH, help="Write this .mp4 or .gif file, and open no window.")
@click.option("--seconds", type=click.FloatRange(0.1, 600), help="End after this long.")
@click.option("--width", type=click.IntRange(64, 1920), default=640, show_default=True, help="Of the video.")
def command(**options: Any) -> None:
    """Watch a policy in simulation, and drive it with the arrow keys."""
    from teeter.training.viewing import graphics

    if options["video"]:
        graphics.render_without_display()
    from teeter.training.viewing.api import play

    try:
        click.echo(play(**options))
    except graphics.NeedsMjpython:
        graphics.restart_under_mjpython()
