"""`teeter study`: train every range set with every seed, side by side and resumably, and tabulate them."""

import signal
from pathlib import Path
from typing import Any

import filelock
import loky

from teeter.common.checks import Report
from teeter.common.errors import InputError, TeeterError
from teeter.common.files import is_occupied
from teeter.common.progress import console, progress
from teeter.common.toml_files import read_toml, validate, write_toml
from teeter.training.evaluation.workers import as_finished
from teeter.training.recipe import Phase, Recipe, load_recipe
from teeter.training.robot import Robot, load_robot
from teeter.training.run_folder import RunFolder
from teeter.training.simulator import available_cores
from teeter.training.study.definition import Study, default_target, study_phases
from teeter.training.study.results import write_results
from teeter.training.study.run import Run, complete
from teeter.training.train import require_learner

DEFINITION = "study.toml"
MOST_JOBS = 8  # unless more are asked for: each holds its own copy of the learner


def run_study(
    definition: Path | str | None = None,
    *,
    out: Path | str,
    resume: bool = False,
    recipe: Path | str | None = None,
    robot: Path | str | None = None,
    each_parameter: bool = False,
    jobs: int | None = None,
    **changes: Any,
) -> Report:
    """`changes` replace keys of the definition. A resumed study may change only its number of seeds."""
    out = Path(out)
    stored, saved = RunFolder(out), out / DEFINITION
    if resume and not saved.is_file():
        raise InputError(f"{out}: not a study to resume, as it has no {DEFINITION}")
    source = definition or (saved if resume else None)
    base, described = load_recipe(recipe or (stored.recipe if resume else None))
    if robot or resume:
        described = load_robot(Path(robot or stored.robot))
    base = base.model_copy(update={"robot": stored.robot.name})
    study = _define(Path(source) if source else None, changes, described, each_parameter)
    phases = study_phases(study, described)
    require_learner()
    if resume:
        before = _define(saved, {"seeds": study.seeds}, described, each_parameter=False)
        if (study, base, described) != (before, *load_recipe(stored.recipe)):
            raise InputError(f"{out} was started with other settings; resume without naming any but --seeds")
    elif is_occupied(out):
        remedy = "add --resume to go on with it, or choose" if saved.exists() else "choose"
        raise InputError(f"{out} already exists; {remedy} another --out")

    out.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(out / ".lock", timeout=0):
            runs = _lay_out(out, study, base, described, phases)
            _complete([run for run in runs if not run.result_file.exists()], study, jobs)
            return write_results(out, study, described, runs)
    except filelock.Timeout:
        raise InputError(f"{out} is being studied by another process") from None


def _define(path: Path | None, changes: dict[str, Any], robot: Robot, each_parameter: bool) -> Study:
    study = validate(Study, (read_toml(path) if path else {}) | changes, path or "the study")
    study = study.model_copy(update={"target": study.target or default_target(robot)})
    alone = {name: {name: value} for name, value in study.target_world.items()}
    return study.model_copy(update={"target": alone}) if each_parameter else study


def _lay_out(out: Path, study: Study, base: Recipe, robot: Robot, phases: dict[str, Phase]) -> list[Run]:
    """Seed by seed, so that every set has a result early. Folders are numbered: users name the groups."""
    write_toml(RunFolder(out).robot, robot)
    write_toml(RunFolder(out).recipe, base)
    write_toml(out / DEFINITION, study)
    folders = {name: out / f"set-{number:02}" for number, name in enumerate(phases, 1)}
    for name, folder in folders.items():
        own = {"robot": f"../{base.robot}", "ranges": {}, "phases": (phases[name],)}
        write_toml(folder / "recipe.toml", base.model_copy(update=own))
    return [
        Run(name, seed, folder / "recipe.toml", folder / f"seed-{seed}")
        for seed in range(study.seeds)
        for name, folder in folders.items()
    ]


def _complete(runs: list[Run], study: Study, jobs: int | None) -> None:
    if not runs:
        return
    # Workers ignore Ctrl-C, and are killed from here; their checkpoints are written whole or not at all.
    pool = loky.ProcessPoolExecutor(
        min(jobs or min(available_cores(), MOST_JOBS), len(runs)),
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
    )
    try:
        with progress("Training and testing", len(runs)) as show:
            futures = {pool.submit(complete, run, study): run for run in runs}
            for done, future in enumerate(as_finished(futures), 1):
                future.result()
                show(completed=done)
                console.print(
                    f"Run {done} of {len(runs)}: {futures[future].range_set}, seed {futures[future].seed}"
                )
    except loky.BrokenProcessPool:
        raise TeeterError(
            "a training process died, perhaps for lack of memory; --resume with fewer --jobs"
        ) from None
    finally:
        pool.shutdown(kill_workers=True)
