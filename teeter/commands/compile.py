"""`teeter compile`"""

import re
from pathlib import Path
from typing import Any, get_args

import click

from teeter.codegen.targets import TARGETS
from teeter.codegen.targets.target import KB
from teeter.common import defaults
from teeter.common.errors import InputError
from teeter.options import PATH, finish, json_option, precision_option, starting

_SECONDS = {None: 1e-3, "s": 1.0, "ms": 1e-3, "us": 1e-6}


def _duration(text: str) -> float:
    if not (match := re.fullmatch(r"(\d+\.?\d*|\.\d+) *(s|ms|us)?", text.strip())):
        raise ValueError(f"{text!r} is not a time such as 5, 2.5ms or 500us")
    return float(match[1]) * _SECONDS[match[2]]


def _shape(text: str) -> tuple[str, list[int]]:
    if not (match := re.fullmatch(r"(.+)=([1-9]\d{0,8}(?:,[1-9]\d{0,8})*)", text)):
        raise ValueError(f"{text!r} is not a shape such as obs=1,4,12")
    return match[1], [int(size) for size in match[2].split(",")]


@click.command("compile")
@click.argument("model", type=PATH)
@click.option("--out", type=PATH, required=True, help="Folder for the headers.")
@click.option(
    "--target", type=click.Choice(list(TARGETS)), default=defaults.TARGET, help="The chip to budget for."
)
@click.option("--name", default=defaults.C_NAME, help="Prefix of the files and of every C name.")
@click.option(
    "--output",
    "outputs",
    multiple=True,
    metavar="NAME",
    help="Compile this output. Repeatable. Default: the actions and all that are deterministic.",
)
@click.option(
    "--state", multiple=True, metavar="IN:OUT", help="Feed output OUT back to input IN. Repeatable."
)
@click.option("--detect-state/--no-detect-state", default=True, help="Pair evident state by itself.")
@click.option("--shape", "shapes", type=_shape, multiple=True, metavar="IN=1,4,12", help="Fix an open shape.")
@click.option(
    "--budget",
    "period_s",
    type=_duration,
    metavar="TIME",
    help="The control period, in ms unless it says s or us. Default: the policy's own, or else 5 ms.",
)
@click.option(
    "--overhead",
    "overhead_s",
    type=_duration,
    metavar="TIME",
    help="What your firmware takes of each period. Default: the BALA2's on esp32, else none.",
)
@click.option("--ram", type=click.IntRange(0), metavar="KB", help="RAM that the policy may take.")
@precision_option
@click.option(
    "--calibration",
    type=PATH,
    help="Observations for int16 or int8: .npy, .npz or .csv. Default: simulate a balancing policy.",
)
@click.option(
    "--tolerance",
    type=float,
    help="Worst error that passes, as a fraction. Default: 1e-5; 0.005 for int16; 0.05 for int8.",
)
@click.option("--vecnormalize", type=PATH, help="The VecNormalize .pkl of a .zip model. Runs pickled code.")
@click.option("--no-vecnormalize", is_flag=True, help="The .zip model was trained without VecNormalize.")
@click.option(
    "--channels",
    type=click.Choice(get_args(defaults.Channels)),
    help="Where the environment of a .zip model puts an image's channels.",
)
@json_option
def command(
    model: Path,
    shapes: tuple[tuple[str, list[int]], ...],
    ram: int | None,
    no_vecnormalize: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Turn a policy into one C header, and check its parity and budget.

    MODEL is an ONNX file, a run folder, the word shipped or a stable-baselines3 .zip. Loading a .zip runs
    the pickled code inside it, so give only one that you trust.
    """
    with starting():
        from teeter import compile_to_folder

    if no_vecnormalize:
        if options["vecnormalize"]:
            raise InputError("give --vecnormalize or --no-vecnormalize, not both")
        options["vecnormalize"] = False
    options["ram_bytes"] = None if ram is None else ram * KB
    finish(compile_to_folder(model, shapes=dict(shapes), **options), as_json)
