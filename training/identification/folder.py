"""The folder that `teeter identify` writes. It replaces only what it wrote itself, and finds unchanged."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from teeter.common.errors import InputError
from teeter.common.files import write_files
from teeter.common.folders import refuse_a_file
from teeter.common.json_text import to_json
from teeter.common.toml_files import to_toml
from teeter.training.robot import Robot
from teeter.training.worlds import PARAMETERS, Ranges

FORMAT = 1
ROBOT, RECIPE, REPORT, RESULT = "robot.toml", "recipe.toml", "report.html", "identification.json"


def refuse_to_replace(out: Path) -> None:
    refuse_a_file(out)
    ours: dict[str, str] = {}
    with suppress(OSError, ValueError, KeyError, TypeError):
        ours = dict(json.loads((out / RESULT).read_bytes())["files"])
    for path in (out / name for name in (ROBOT, RECIPE, REPORT)):
        if path.exists() and ours.get(path.name) != _digest(path.read_bytes()):
            raise InputError(f"{path} was edited, or is not from teeter identify; choose another --out")


def calibration_files(robot: Robot, ranges: Ranges) -> dict[str, str]:
    lines = [
        "# From teeter identify. All that is not here is the default recipe's.",
        tomli_w.dumps({"format": 1, "robot": ROBOT}),
        "[ranges]",
        *(f"{name} = [{low}, {high}]  # {PARAMETERS[name].meaning}" for name, (low, high) in ranges.items()),
    ]
    return {ROBOT: to_toml(robot), RECIPE: "\n".join(lines) + "\n"}


def write(out: Path, files: dict[str, str], result: dict[str, Any]) -> None:
    """An earlier log's calibration is removed, as it must not pass for this one's."""
    for name in {ROBOT, RECIPE} - files.keys():
        (out / name).unlink(missing_ok=True)
    digests = {name: _digest(text.encode()) for name, text in files.items()}
    files = files | {RESULT: to_json({"format": FORMAT, **result, "files": digests})}
    write_files({out / name: text for name, text in files.items()})


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
