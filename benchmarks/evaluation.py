"""How long an evaluation takes, and how near the LQR's quick tuning comes to a long one.

python benchmarks/evaluation.py short full tuning    # or any of them; reports go to build/evaluation
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from teeter.training.evaluation.assessment import tuning_ranges
from teeter.training.evaluation.baseline.lqr import Design
from teeter.training.evaluation.baseline.tuning import SEARCH, SECONDS, Search, merit, tune
from teeter.training.evaluation.plan import Course, Plan
from teeter.training.evaluation.trial import Episodes, Subject, run_trial
from teeter.training.policy import load_policy
from teeter.training.recipe import load_recipe
from teeter.training.robot import Robot, load_robot
from teeter.training.worlds import draw_worlds, named_ranges

TARGETS_S = {"short": 15, "full": 60}
REPORTS = Path(__file__).parents[1] / "build" / "evaluation"
TALL_ROBOT = Path(__file__).parents[1] / "examples" / "tall_robot" / "robot.toml"
LONG_SEARCH = Search(rounds=8, designs=24, worlds=16, spread=0.5)


def machine_speed() -> str:
    policy, robots, seconds = load_policy(), 100, 1.5
    subject = replace(Subject.of(policy), threads=1)
    worlds = draw_worlds(policy.robot, named_ranges(policy.robot, "usual"), robots)
    started = time.process_time()
    run_trial(subject, worlds, 0, seconds)
    cost = (time.process_time() - started) / (robots * seconds / policy.interface.period_s)
    return f"the fine model costs {cost * 1e6:.0f} µs a robot-step here"


def time_command(kind: str) -> bool:
    """Start-up included. The full report starts with an empty cache, so it tunes the LQR."""
    with tempfile.TemporaryDirectory() as folder:
        options, cache = (["--short"], {}) if kind == "short" else ([], {"TEETER_CACHE": folder})
        started = time.perf_counter()
        command = [sys.executable, "-m", "teeter", "evaluate", "--out", REPORTS / kind, *options]
        subprocess.run(command, env=os.environ | cache, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - started
    print(f"{kind} report: {seconds:.1f} s (target {TARGETS_S[kind]} s); {machine_speed()}")
    return seconds <= TARGETS_S[kind]


def compare_tunings(robot: Robot) -> None:
    sets = tuning_ranges(Course(robot, load_recipe()[0], Plan()))
    designs = {
        "starting": Design(),
        "quick": tune(robot, sets, SEARCH),
        "long": tune(robot, sets, LONG_SEARCH),
    }
    worlds = np.concatenate([draw_worlds(robot, ranges, 200) for ranges in sets])
    merits = merit(robot, list(designs.values()), Episodes.draw(robot, worlds, 0, SECONDS, drive=True))
    for name, value in zip(designs, merits, strict=True):
        print(f"{robot.name}, {name} design: merit {value:.3f} on {len(worlds)} new worlds [simulated]")


if __name__ == "__main__":
    chosen = sys.argv[1:] or [*TARGETS_S, "tuning"]
    met = [time_command(kind) for kind in TARGETS_S if kind in chosen]
    if "tuning" in chosen:
        for description in (None, TALL_ROBOT):
            compare_tunings(load_robot(description))
    sys.exit(not all(met))
