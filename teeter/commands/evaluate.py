"""`teeter evaluate`"""

from pathlib import Path
from typing import Any, get_args

import click

from teeter.common import defaults
from teeter.options import (
    PATH,
    POLICY_HELP,
    finish,
    given,
    json_option,
    precision_option,
    robot_option,
    starting,
)


@click.command("evaluate", epilog=POLICY_HELP)
@click.argument("policies", metavar="[POLICY]...", type=PATH, nargs=-1)
@click.option("--out", type=PATH, required=True, help="Folder for report.html and its data.")
@click.option("--recipe", help="Take criteria and ranges from this recipe. Default: the first policy's.")
@robot_option
@precision_option
@click.option(
    "--stage",
    type=click.Choice(get_args(defaults.Stage)),
    default=defaults.EVALUATION_STAGE,
    help="Score on validation worlds while you are still choosing.",
)
@click.option(
    "--worlds",
    type=int,
    help=f"Per verdict. Default: {defaults.EVALUATION_WORLDS}, or more if the criteria need more.",
)
@click.option(
    "--map", "maps", nargs=2, multiple=True, metavar="ACROSS UP", help="Map this pair of parameters."
)
@click.option("--fine", is_flag=True, help="Use the fine simulator for everything: about twice as slow.")
@click.option("--short", is_flag=True, help="Verdict and scores only.")
@json_option
def command(policies: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Score policies on held-out worlds, beside a tuned LQR."""
    with starting():
        from teeter import evaluate

    finish(evaluate(*policies, **given(options)), as_json)
