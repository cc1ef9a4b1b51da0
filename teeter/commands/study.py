"""`teeter study`"""

from typing import Any

import click

from teeter.options import PATH, finish, json_option, recipe_robot_option, starting


@click.command("study")
@click.argument("definition", metavar="[STUDY]", type=PATH, required=False)
@click.option("--out", type=PATH, required=True, help="Folder for the study; new or empty.")
@click.option("--resume", is_flag=True, help="Go on from where the study stopped.")
@click.option("--recipe", help="Take the actor, reward and learner from this recipe.")
@recipe_robot_option
@click.option("--seeds", type=int, help="Trainings of each range set. Default: 3.")
@click.option("--steps", type=int, help="Steps of each training. Default: 1,500,000.")
@click.option("--each-parameter", is_flag=True, help="Randomise each parameter alone, not each group.")
@click.option("--jobs", type=int, help="Trainings at once. Default: one a core, up to 8.")
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Train with different ranges, and compare them on a target world.

    STUDY is a TOML file with your own target. By default it is a weaker, heavier, slower robot.
    """
    with starting():
        from teeter import run_study

    finish(run_study(**{name: value for name, value in options.items() if value is not None}), as_json)
