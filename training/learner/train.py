"""From a recipe to a finished run folder."""

import gc
import time
from importlib.metadata import version
from pathlib import Path

from pydantic import PositiveInt

from teeter.codegen.compiler import compile_model
from teeter.common.checks import Check, Report
from teeter.common.errors import InputError, if_interrupted
from teeter.common.extras import require_train_extra
from teeter.common.files import write_files
from teeter.common.folders import locked, refuse_occupied
from teeter.common.progress import progress
from teeter.common.toml_files import to_toml
from teeter.common.validation import checked, validate
from teeter.training.policy.loading import load_policy
from teeter.training.policy.run_folder import RunFolder
from teeter.training.robot.description import Robot
from teeter.training.robot.loading import RobotSource, load_robot
from teeter.training.task.balancing import recipe_interface
from teeter.training.task.recipe import Recipe, Seed, load_recipe

PACKAGES = ("teeter", "mujoco", "numpy", "onnx", "stable-baselines3", "torch")


@checked
def train(
    recipe: Path | str | None = None,
    *,
    out: Path | str,
    resume: bool = False,
    seed: Seed | None = None,
    robot: RobotSource = None,
    threads: PositiveInt | None = None,
) -> Report:
    """Train and export into the folder `out`, which must be new or empty unless `resume` is set."""
    run = RunFolder(Path(out))
    finished = resume and run.read_manifest().get("finished")
    resolved, description = resolve_training(recipe, run, resume, seed, robot)
    if finished:
        load_policy(run.path)  # which refuses files that do not belong together
    else:
        require_train_extra("training")
        if not resume:
            _start(run, resolved, description)
        with locked(run.path), if_interrupted("add --resume to go on"):
            _learn(run, resolved, description, threads)
        gc.collect()  # the learner is a cycle with threads and buffers, which would pile up in a study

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


def resolve_training(
    source: Path | str | None, run: RunFolder, resume: bool, seed: int | None, robot: RobotSource
) -> tuple[Recipe, Robot]:
    """The recipe as the run stores it, and its robot. Whatever is refused here has had nothing written."""
    if resume:
        run.read_manifest()
    changes = {} if seed is None else {"seed": seed}
    recipe, described = load_recipe(source or (run.recipe if resume else None), **changes)
    recipe = recipe.model_copy(update={"robot": run.robot.name})
    description = load_robot(robot) if robot else described
    recipe_interface(description, recipe)
    if not resume:
        return recipe, description
    stored = load_recipe(run.recipe)
    if (began_with := _robot_so_far(run)) and (edited := stored[1].differences(began_with)):
        raise InputError(
            f"{run.robot} has been edited since training began ({', '.join(edited)}); "
            "undo that to resume, or train the edited robot into another --out"
        )
    if (recipe, description) != stored:
        raise InputError(
            f"{run.path} was started with another recipe, seed or robot; resume without naming one"
        )
    return stored


def _robot_so_far(run: RunFolder) -> Robot | None:
    """A manifest of 0.1.0 does not hold it, but the actor of each phase does."""
    if "robot" in (manifest := run.read_manifest()):
        return validate(Robot, manifest["robot"], run.manifest)
    first = run.best_actor(1)
    return load_policy(first).trained_for if first.is_file() else None


def _start(run: RunFolder, recipe: Recipe, robot: Robot) -> None:
    refuse_occupied(run.path, resumable=run.manifest.exists())
    manifest = run.manifest_with(finished=False, robot=robot.model_dump(mode="json"))
    write_files({run.recipe: to_toml(recipe), run.robot: to_toml(robot), run.manifest: manifest})


def _learn(run: RunFolder, recipe: Recipe, robot: Robot, threads: int | None) -> None:
    started = time.perf_counter()
    with progress("Loading the learner"):
        from teeter.training.learner.curriculum import Curriculum

        curriculum = Curriculum(robot, recipe, run, threads)
    curriculum.train()
    best = run.best_actor(len(recipe.phases))
    run.finish(
        best.read_bytes(),
        compile_model(best).header.encode(),
        seed=recipe.seed,
        steps=curriculum.position.steps,
        seconds=round(time.perf_counter() - started, 1),
        versions={name: version(name) for name in PACKAGES},
        phases=curriculum.position.finished,
    )
