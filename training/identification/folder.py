"""The folder that `teeter identify` writes. It replaces only what it wrote itself, and finds unchanged."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from teeter.common.errors import InputError
from teeter.common.files import to_json, write_file
from teeter.common.toml_files import write_toml
from teeter.training.robot import Robot
from teeter.training.worlds import PARAMETERS, Ranges

FORMAT = 1
ROBOT, RECIPE, REPORT, RESULT = "robot.toml", "recipe.toml", "report.html", "identification.json"


def refuse_to_replace(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; --out takes a folder")
    ours: dict[str, str] = {}
    with suppress(OSError, ValueError, KeyError, TypeError):
        ours = dict(json.loads((out / RESULT).read_bytes())["files"])
    for name, digest in _digests(out).items():
        if ours.get(name) != digest:
            raise InputError(f"{out / name} was edited, or is not from teeter identify; choose another --out")


def write_calibration(out: Path, robot: Robot, ranges: Ranges) -> None:
    write_toml(out / ROBOT, robot)
    lines = [
        "# From teeter identify. All that is not here is the default recipe's.",
        tomli_w.dumps({"format": 1, "robot": ROBOT}),
        "[ranges]",
        *(f"{name} = [{low}, {high}]  # {PARAMETERS[name].meaning}" for name, (low, high) in ranges.items()),
    ]
    write_file(out / RECIPE, "\n".join(lines) + "\n")


def remove_calibration(out: Path) -> None:
    """An earlier log's, which must not pass for this one's."""
    for name in ROBOT, RECIPE:
        (out / name).unlink(missing_ok=True)


def write_result(out: Path, result: dict[str, Any]) -> None:
    write_file(out / RESULT, to_json({"format": FORMAT, **result, "files": _digests(out)}))


def _digests(out: Path) -> dict[str, str]:
    present = (out / name for name in (ROBOT, RECIPE, REPORT) if (out / name).exists())
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in present}
