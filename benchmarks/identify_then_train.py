"""Calibrating, randomising and doing both, on hidden robots outside the default ranges. All is simulated.

    python benchmarks/identify_then_train.py OUT [--steps 1500000]

Runs that are already in OUT are kept.
"""

import argparse
from collections import deque
from pathlib import Path

import numpy as np
import tomlkit
from hidden_robots import Hidden, Plant, draw_robot, record, write_log

from teeter import Controller, load_robot, train
from teeter.common.toml_files import read_toml
from teeter.training.identification.identify import identify

ROBOTS = {
    "late": {"delay_ms": (45, 45), "speed": (0.9, 1.0), "torque": (0.9, 1.1)},
    "fast and strong": {"delay_ms": (25, 25), "speed": (1.6, 1.6), "torque": (1.6, 1.6)},
    "slow": {"delay_ms": (25, 25), "speed": (0.5, 0.5), "torque": (0.9, 1.1)},
}
# Voltage as a share of that in the log, and further periods of delay.
CONDITIONS = {"as logged": (1.0, 0), "changed": (0.8, 2)}
TRIALS, SECONDS, COMMAND_S, SETTLING_S = 10, 10.0, 2.5, 1.0
STICK = (0.25, 1.5)  # m/s and rad/s, which the slowest robot can reach


def trained(out: Path, steps: int, worlds: str, fitted: Path | None) -> Path:
    """One short phase, on the BALA2's description or on what identify wrote into `fitted`."""
    if not (out / "actor.onnx").exists():
        recipe = read_toml(fitted / "recipe.toml") | {"robot": str(fitted / "robot.toml")} if fitted else {}
        phase = {"name": worlds, "steps": steps, "worlds": worlds, "ranges": {"push": [0.2, 0.2]}}
        path = out.with_suffix(".toml")
        path.write_text(tomlkit.dumps(recipe | {"phases": [phase | {"gate": {"upright": 0}}]}), "utf-8")
        train(path, out=out, threads=1)
    return out


def score(hidden: Hidden, policy: Path | None, voltage: float, late: int) -> str:
    """Trials upright; and of those, the rms speed error in mm/s and the rms change of duty in a period."""
    rng, period = np.random.default_rng(0), hidden.robot.control.period_s
    plants, controller = [Plant(hidden, rng) for _ in range(TRIALS)], Controller.load(policy, TRIALS)
    commands = np.random.default_rng(1).uniform(-1, 1, (round(SECONDS / COMMAND_S), TRIALS, 2)) * STICK
    commands = commands.repeat(round(COMMAND_S / period), axis=0)
    queue, upright = deque([np.zeros((TRIALS, 2))] * late), np.ones(TRIALS, bool)
    duties, speeds = np.zeros(commands.shape), np.zeros(commands.shape[:2])
    for command, duty, speed in zip(commands, duties, speeds, strict=True):
        readings = np.array([plant.read() for plant in plants])
        gyro, counts = readings[:, 3:6] - hidden.gyro_bias, readings[:, 6:].astype(int)
        duty[:] = controller.step(readings[:, :3], gyro, counts, command)
        queue.append(duty)
        arriving = queue.popleft()
        for trial in np.flatnonzero(upright):
            plant = plants[trial]
            plant.step(voltage * arriving[trial])
            speed[trial], upright[trial] = plant.speed, not plant.fallen and controller.armed[trial]
    if not upright.any():
        return f"0/{TRIALS}"
    settled = np.arange(len(commands)) * period % COMMAND_S >= SETTLING_S
    error = np.sqrt(np.mean((speeds - commands[..., 0])[settled][:, upright] ** 2))
    return f"{upright.sum()}/{TRIALS}, {error * 1e3:.0f}, {np.diff(duties[:, upright], axis=0).std():.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=1_500_000)
    options = parser.parse_args()
    out, rng = options.out.resolve(), np.random.default_rng(200)
    out.mkdir(parents=True, exist_ok=True)
    hidden = [draw_robot(load_robot(), rng, **traits) for traits in ROBOTS.values()]
    randomised = trained(out / "randomised", options.steps, "usual", None)
    print("Trials upright, speed error in mm/s, chatter\n")
    print("| Robot | Condition | Randomised | Calibrated | Both | Shipped |\n" + "|---" * 6 + "|")
    for name, robot, rows in zip(ROBOTS, hidden, record(hidden, None, 200, guided=True), strict=True):
        write_log(out / f"{name}.csv", rows)
        if not identify(out / f"{name}.csv", out=out / name).passed:
            raise SystemExit(f"{name} could not be identified")
        calibrated = trained(out / f"{name} calibrated", options.steps, "nominal", out / name)
        both = trained(out / f"{name} both", options.steps, "usual", out / name)
        for condition, change in CONDITIONS.items():
            cells = [score(robot, policy, *change) for policy in (randomised, calibrated, both, None)]
            print(f"| {name} | {condition} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
