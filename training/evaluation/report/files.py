"""The files of an evaluation."""

import os
from pathlib import Path

from teeter.common.checks import Report
from teeter.common.errors import InputError
from teeter.common.files import write_files
from teeter.common.folders import refuse_others_files
from teeter.common.json_text import to_json
from teeter.common.outdated import mark_outdated
from teeter.common.progress import progress
from teeter.common.toml_files import to_toml
from teeter.training.evaluation.assessment import Assessment, Findings
from teeter.training.evaluation.report.page import render_page
from teeter.training.evaluation.worst_worlds import FILE_NAME, WorstWorlds
from teeter.training.policy.loading import SHIPPED
from teeter.training.policy.run_folder import RunFolder

PAGE, FIGURES, BASELINE = "report.html", "report.json", "baseline.onnx"


def claim_folder(out: Path, for_run: bool) -> None:
    """An earlier evaluation may be replaced, but nobody else's files, and a run's verdict only by the run."""
    if RunFolder(out).manifest.exists() and not for_run:
        raise InputError(f"{out} is a run folder, which keeps its own report; choose another --out")
    ours = (out / FIGURES).is_file() and b'"evaluation": {' in (out / FIGURES).read_bytes()
    if not ours:
        refuse_others_files(out, (PAGE, FIGURES, BASELINE, FILE_NAME), "an evaluation")
    mark_outdated(out / PAGE, out / FIGURES)


def write_folder(out: Path, assessment: Assessment, report: Report) -> Path:
    """Returns the page."""
    with progress("Writing the report"):
        files: dict[str, str | bytes] = {
            FIGURES: to_json(report.as_json()),
            PAGE: render_page(assessment, report),
        }
        if baseline := assessment.baseline:
            files[BASELINE] = baseline.contender.policy.path.read_bytes()
            cases = [
                case.model_copy(update=_identity(found, out, found is baseline))
                for found in assessment.everyone
                for case in (found.failures.worst if found.failures else [])
            ]
            files[FILE_NAME] = to_toml(WorstWorlds(robot=assessment.course.robot, cases=cases))
        write_files({out / name: content for name, content in files.items()})
    return out / PAGE


def _identity(found: Findings, out: Path, is_baseline: bool) -> dict[str, str | None]:
    """A relative path survives moving the project, but cannot lead to another drive."""
    policy, home = found.contender.policy, out.resolve()
    path = home / BASELINE if is_baseline else policy.path.resolve()
    place = Path(os.path.relpath(path, home)) if path.drive == home.drive else path
    return {
        "policy": None if policy.path == SHIPPED else place.as_posix(),
        "digest": policy.program.digest.hex(),
    }
