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
from teeter.common.outdated import NOTICE, mark_outdated
from teeter.common.toml_files import to_toml
from teeter.training.robot.description import Robot
from teeter.training.worlds import PARAMETERS, Ranges

FORMAT = 1
ROBOT, RECIPE, REPORT, RESULT = "robot.toml", "recipe.toml", "report.html", "identification.json"
ASIDE = ".outdated"  # ends the name of a file that an unfinished run has set aside


def claim(out: Path, needed: Path | None) -> None:
    """Leave nothing of an earlier result that looks current, and refuse if a file is not ours to replace.

    The description and the recipe are set aside. They stay, under a comment, if either was edited or is
    `needed` as this run's input.
    """
    refuse_a_file(out)
    digests = _digests(out)
    present = [name for name in (ROBOT, RECIPE, REPORT) if (out / name).exists()]
    ours = [name for name in present if _is_ours(out / name, digests)]
    others = [name for name in present if name not in ours]
    if digests:
        mark_outdated(out / RESULT, out / REPORT)
        tables = [out / name for name in (ROBOT, RECIPE) if name in ours]
        write_files({path: f"# {NOTICE}\n{_text(path)}" for path in tables if NOTICE not in _text(path)})
        digests |= {name: _digest((out / name).read_bytes()) for name in ours}
        write_files({out / RESULT: to_json(json.loads(_text(out / RESULT)) | {"files": digests})})
        if not others and not _is_needed(out / ROBOT, needed):
            for path in tables:
                if not (aside := _aside(path)).exists() or _is_ours(aside, digests):
                    path.replace(aside)
    elif (out / RESULT).exists():
        others.append(RESULT)
    if others:
        raise InputError(
            f"{out / others[0]} was edited, or is not from teeter identify; choose another --out"
        )


def calibration_files(robot: Robot, ranges: Ranges) -> dict[str, str]:
    lines = [
        "# From teeter identify. All that is not here is the default recipe's.",
        tomli_w.dumps({"format": 1, "robot": ROBOT}),
        "[ranges]",
        *(f"{name} = [{low}, {high}]  # {PARAMETERS[name].meaning}" for name, (low, high) in ranges.items()),
    ]
    return {ROBOT: to_toml(robot), RECIPE: "\n".join(lines) + "\n"}


def write(out: Path, files: dict[str, str], result: dict[str, Any], needed: Path | None) -> None:
    """An earlier log's calibration is removed, unless this run started from it and has none to put there."""
    earlier = _digests(out)
    digests = {name: _digest(text.encode()) for name, text in files.items()}
    stale = [_aside(out / name) for name in (ROBOT, RECIPE)]
    for name in {ROBOT, RECIPE} - files.keys():
        if _is_needed(out / name, needed):
            digests[name] = earlier[name]
        else:
            stale.append(out / name)
    files = files | {RESULT: to_json({"format": FORMAT, **result, "files": digests})}
    write_files({out / name: text for name, text in files.items()})
    for path in stale:
        if _is_ours(path, earlier) and not _is_needed(path, needed):
            path.unlink()


def _digests(out: Path) -> dict[str, str]:
    """Of the files that teeter identify wrote here."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return dict(json.loads((out / RESULT).read_bytes())["files"])
    return {}


def _is_ours(path: Path, digests: dict[str, str]) -> bool:
    return path.is_file() and digests.get(path.name.removesuffix(ASIDE)) == _digest(path.read_bytes())


def _is_needed(path: Path, needed: Path | None) -> bool:
    return needed is not None and path.exists() and path.resolve() == needed.resolve()


def _aside(path: Path) -> Path:
    return path.with_name(path.name + ASIDE)


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
