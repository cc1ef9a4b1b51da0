"""The folder that `teeter identify` writes. It replaces only what it wrote itself, and finds unchanged."""

from pathlib import Path
from typing import Any

import tomlkit

from teeter.common.files import digest_of
from teeter.common.folders import OutputFolder
from teeter.common.json_text import to_json
from teeter.common.toml_files import to_toml
from teeter.training.robot.description import Robot
from teeter.training.worlds import PARAMETERS, Ranges

FORMAT = 1
ROBOT, RECIPE, REPORT, RESULT = "robot.toml", "recipe.toml", "report.html", "identification.json"
ASIDE = ".outdated"  # ends the name of a file that an unfinished run has set aside


def claim_folder(out: Path, needed: Path | None) -> OutputFolder:
    """An earlier description and recipe are set aside, unless the description is `needed` as input."""
    refusal = "was edited, or is not from teeter identify"
    folder = OutputFolder(out, (ROBOT, RECIPE, REPORT, RESULT), RESULT, refusal).claim()
    if not _is_needed(out / ROBOT, needed):
        for path in (out / ROBOT, out / RECIPE):
            aside = path.with_name(path.name + ASIDE)
            if path.exists() and (not aside.exists() or _is_ours(aside, folder.digests())):
                path.replace(aside)
    return folder


def calibration_files(robot: Robot, ranges: Ranges) -> dict[str, str]:
    lines = [
        "# From teeter identify. All that is not here is the default recipe's.",
        tomlkit.dumps({"format": 1, "robot": ROBOT}),
        "[ranges]",
        *(f"{name} = [{low}, {high}]  # {PARAMETERS[name].meaning}" for name, (low, high) in ranges.items()),
    ]
    return {ROBOT: to_toml(robot), RECIPE: "\n".join(lines) + "\n"}


def write_folder(
    folder: OutputFolder, files: dict[str, str], result: dict[str, Any], needed: Path | None
) -> None:
    """An earlier log's calibration is removed, unless this run started from it and has none to put there."""
    out, earlier = folder.path, folder.digests()
    unwritten = [name for name in (ROBOT, RECIPE) if name not in files]
    kept = [name for name in unwritten if _is_needed(out / name, needed)]
    folder.write(files | {RESULT: to_json({"format": FORMAT, **result})}, kept)
    for name in (*unwritten, ROBOT + ASIDE, RECIPE + ASIDE):
        if _is_ours(out / name, earlier) and not _is_needed(out / name, needed):
            (out / name).unlink()


def _is_ours(path: Path, digests: dict[str, str]) -> bool:
    return path.is_file() and digests.get(path.name.removesuffix(ASIDE)) == digest_of(path)


def _is_needed(path: Path, needed: Path | None) -> bool:
    return needed is not None and path.exists() and path.resolve() == needed.resolve()
