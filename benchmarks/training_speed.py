"""`teeter train` beside bare MuJoCo and stock stable-baselines3, in one run. Needs a quiet machine.

python benchmarks/training_speed.py FOLDER [SEED...]    # the runs stay in FOLDER
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from loky import cpu_count
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import teeter.gym
from teeter.training.simulation.simulator import Simulator
from teeter.training.task.recipe import load_recipe
from teeter.training.worlds import draw_worlds


def bare_mujoco_rate() -> float:
    """The training model on its wheels, stepped with nothing else in the loop."""
    recipe, robot = load_recipe()
    simulator = Simulator(robot, draw_worlds(robot, {}, recipe.learner.robots), fine=False)
    simulator.step(np.full((recipe.learner.robots, 2), 0.1))
    started = time.perf_counter()
    for _ in range(600):
        simulator.batch.step()
    return 600 * recipe.learner.robots / (time.perf_counter() - started)


def stock_rate() -> float:
    """Stock PPO with its default settings, on eight single Gymnasium environments."""
    learner = PPO("MlpPolicy", make_vec_env("teeter/Balance-v0", 8), n_steps=1024, device="cpu")
    started = time.perf_counter()
    learner.learn(8192)
    return 8192 / (time.perf_counter() - started)


def main(folder: Path, seeds: list[str]) -> None:
    print(f"{cpu_count()} cores; stock stable-baselines3: {stock_rate():,.0f} steps/s")
    for seed in seeds:
        bare, started = bare_mujoco_rate(), time.perf_counter()
        command = [sys.executable, "-m", teeter.__name__, "train", "--json", "--seed", seed]
        command += ["--out", folder / seed]
        steps = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["steps"]
        seconds = time.perf_counter() - started
        print(
            f"seed {seed}: {steps:,} steps in {seconds:.0f} s with start-up, {steps / seconds:,.0f} steps/s; "
            f"bare mujoco.batch {bare:,.0f} steps/s ({steps / seconds / bare:.0%})"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["0"])
