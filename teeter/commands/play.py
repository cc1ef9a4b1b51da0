"""`teeter play`"""

from typing import Any

import click

from teeter.options import PATH, POLICY_HELP, policy_options, starting


@click.command("play", epilog=POLICY_HELP)
@policy_options
@click.option(
    "--worlds",
    type=click.Choice(["nominal", "usual", "hard"]),
    default="nominal",
    show_default=True,
    help="Which to draw the world from.",
)
@click.option("--replay", type=PATH, help="An evaluation's folder, or its worst_worlds.toml.")
@click.option("--case", type=int, default=1, help="Which world, or which case to replay.")
@click.option("--video", type=PATH, help="Write this .mp4 or .gif file, and open no window.")
@click.option("--seconds", type=float, help="End after this long.")
@click.option("--width", type=int, default=640, show_default=True, help="Of the video.")
def command(**options: Any) -> None:
    """Watch a policy in simulation, and drive it with the arrow keys."""
    with starting():
        from teeter import play
        from teeter.training.viewing import graphics

    try:
        click.echo(play(**options))
    except graphics.NeedsMjpython:
        graphics.restart_under_mjpython()
