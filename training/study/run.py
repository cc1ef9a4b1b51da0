"""One training run of a study, and its score. This is what a worker process does."""

import shutil
from contextlib import redirect_stderr
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from teeter.common.errors import InputError, TeeterError
from teeter.common.toml_files import read_toml, write_toml
from teeter.common.validation import Table, validate
from teeter.training.learner.train import train
from teeter.training.policy.loading import load_policy
from teeter.training.policy.run_folder import RunFolder
from teeter.training.simulation.held_out import SEEDS, held_out_worlds
from teeter.training.simulation.trial import run_trial
from teeter.training.study.definition import Study
from teeter.training.worlds import exactly, named_ranges

SECONDS = 5.0
NOMINAL_TRIALS = 10


class Result(Table):
    """Counts of trials upright, and median errors as shares of full stick. Or why training failed."""

    format: Literal[1] = 1
    error: str | None = None
    trials: int | None = None  # that the counts are out of; 0.1.0 did not store it
    upright: dict[str, int] = Field(default_factory=dict)
    speed_error: dict[str, float] = Field(default_factory=dict)
    reached: dict[str, tuple[float, float]] = Field(default_factory=dict)


class Run(NamedTuple):
    range_set: str
    seed: int
    recipe: Path
    folder: Path

    @property
    def result_file(self) -> Path:
        return self.folder / "result.toml"

    def result(self) -> Result:
        return validate(Result, read_toml(self.result_file), self.result_file)


def complete(run: Run, study: Study) -> None:
    """Go on from wherever the run had got to."""
    started = RunFolder(run.folder).manifest.exists()
    if run.folder.exists() and not started:
        shutil.rmtree(run.folder)  # stopped while its first files were being written
    try:
        with redirect_stderr(StringIO()):
            report = train(run.recipe, out=run.folder, resume=started, seed=run.seed, threads=1)
    except InputError:
        raise
    except TeeterError as error:
        write_toml(run.result_file, Result(error=str(error)))
    else:
        ranges = report.details["phases"][-1]["ranges"]
        reached = {name: tuple(ranges[name]) for name in study.target_world}
        write_toml(run.result_file, _score(run.folder, study).model_copy(update={"reached": reached}))


def _score(folder: Path, study: Study) -> Result:
    """Driving on the fine model, in test worlds."""
    subject = load_policy(folder).subject()
    robot, target = subject.robot, exactly(study.target_world)
    sets = {
        "target": held_out_worlds(robot, target, study.trials, "test"),
        "hard": held_out_worlds(robot, named_ranges(robot, "hard"), study.trials, "test"),
        "nominal": held_out_worlds(robot, {}, min(NOMINAL_TRIALS, study.trials), "test"),
    }
    worlds = np.concatenate(list(sets.values()))
    outcome = run_trial(replace(subject, threads=1), worlds, SEEDS["test"], SECONDS, drive=True)
    drawn_from = np.repeat(list(sets), list(map(len, sets.values())))
    parts = {name: outcome.take(drawn_from == name) for name in sets}
    return Result(
        trials=study.trials,
        upright={name: int(part.upright.sum()) for name, part in parts.items()},
        speed_error={
            name: part.median(part.settled_error[:, 0]) / robot.control.max_speed_m_s
            for name, part in parts.items()
            if part.upright.any()
        },
    )
