"""From a recipe to a finished run folder."""

import importlib.util
import time
from importlib.metadata import version
from pathlib import Path

import filelock

from teeter.codegen.compiler import compile_model
from teeter.common.checks import Check, Report
from teeter.common.errors import InputError
from teeter.common.files import is_occupied, write_file
from teeter.common.progress import progress
from teeter.common.toml_files import write_toml
from teeter.training.recipe import Recipe, load_recipe
from teeter.training.robot import Robot, load_robot
from teeter.training.run_folder import RunFolder
from teeter.training.task import recipe_interface

PACKAGES = ("teeter", "mujoco", "numpy", "onnx", "stable-baselines3", "torch")


def train(
    recipe: Path | str | None = None,
    *,
    out: Path | str,
    resume: bool = False,
    seed: int | None = None,
    robot: Path | str | None = None,
    threads: int | None = None,
) -> Report:
    """Train and export into the folder `out`, which must be new or empty unless `resume` is set."""
    run = RunFolder(Path(out))
    finished = resume and run.read_manifest().get("finished")
    plan, description = _resolve(recipe or (run.recipe if resume else None), seed, robot)
    if resume and (plan, description) != load_recipe(run.recipe):
        raise InputError(
            f"{run.path} was started with another recipe, seed or robot; resume without naming one"
        )
    if not finished:
        require_learner()
        if not resume:
            _start(run, plan, description)
        try:
            with filelock.FileLock(run.path / ".lock", timeout=0):
                _learn(run, plan, description, threads)
        except filelock.Timeout:
            raise InputError(f"{run.path} is being trained by another process") from None

    report = _summarise(run)
    if finished:
        report.notes.append(
            "It had already finished, so nothing was trained; a changed recipe needs a new --out"
        )
    return report


def _summarise(run: RunFolder) -> Report:
    manifest = run.read_manifest()
    try:
        note = f"Trained for {manifest['steps']:,} steps with seed {manifest['seed']}: {run.model}"
        details = {"run": run.path, "steps": manifest["steps"], "phases": manifest["phases"]}
        return Report([Check(**manifest["phases"][-1]["best"]["export"])], [note], details)
    except (LookupError, TypeError, ValueError):
        raise InputError(f"{run.manifest}: damaged; it does not describe a finished run") from None


def require_learner() -> None:
    if not all(map(importlib.util.find_spec, ("torch", "stable_baselines3", "tensorboard"))):
        raise InputError('training needs the train extra: pip install "teeter[train]"')


def _resolve(source: Path | str | None, seed: int | None, robot: Path | str | None) -> tuple[Recipe, Robot]:
    """The recipe as the run stores it, next to its robot."""
    recipe, described = load_recipe(source, **({} if seed is None else {"seed": seed}))
    description = load_robot(Path(robot)) if robot else described
    recipe_interface(description, recipe)  # refused here, before anything is written
    return recipe.model_copy(update={"robot": "robot.toml"}), description


def _start(run: RunFolder, recipe: Recipe, robot: Robot) -> None:
    if is_occupied(run.path):
        remedy = "add --resume to go on with it, or choose" if run.manifest.exists() else "choose"
        raise InputError(f"{run.path} already exists; {remedy} another --out")
    write_toml(run.recipe, recipe)
    write_toml(run.robot, robot)
    run.update_manifest(finished=False)


def _learn(run: RunFolder, recipe: Recipe, robot: Robot, threads: int | None) -> None:
    started = time.perf_counter()
    with progress("Loading the learner"):
        from teeter.training.learner.curriculum import Curriculum

        curriculum = Curriculum(robot, recipe, run, threads)
    curriculum.train()
    write_file(run.model, curriculum.best_actor(len(recipe.phases)).read_bytes())
    write_file(run.header, compile_model(run.model).header)
    run.update_manifest(
        finished=True,
        seed=recipe.seed,
        steps=curriculum.position.steps,
        seconds=round(time.perf_counter() - started, 1),
        versions={name: version(name) for name in PACKAGES},
        phases=curriculum.position.finished,
    )
