"""How well `teeter identify` finds hidden robots. Every figure is simulated.

python benchmarks/identify.py [--robots 20] [--seed 100] [--also OTHER.onnx]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from hidden_robots import draw_robot, record, write_log

from teeter.training.identification.estimates import Findings, examine
from teeter.training.identification.log import read_log
from teeter.training.identification.quantities import QUANTITIES
from teeter.training.robot import load_robot

DRAG = (0.1, 0.3)
SHOWN = {"delay_s": 1e3, "free_speed_rad_s": 100, "loaded_speed_rad_s": 100, "stall_torque_n_m": 100}

Result = tuple[dict[str, float], Findings, float]


def run(count: int, seed: int, policy: Path | None, guided: bool, dragging: float) -> list[Result]:
    """`dragging` is the share of the robots that have drag under load."""
    robot, rng, results = load_robot(), np.random.default_rng(seed), []
    drags = rng.uniform(*DRAG, count) * (np.arange(count) < dragging * count)
    hidden = [draw_robot(robot, rng, drag, delay_ms=(2, 18) if policy else (2, 30)) for drag in drags]
    with tempfile.TemporaryDirectory() as folder:
        for one, rows in zip(hidden, record(hidden, policy, seed, guided), strict=True):
            write_log(path := Path(folder, "log.csv"), rows)
            started = time.process_time()
            results.append((one.truth, examine(read_log(path), robot), time.process_time() - started))
    return results


def errors(results: list[Result], name: str) -> np.ndarray:
    found, true = np.transpose(
        [(findings.estimates[name].value, truth[name]) for truth, findings, _ in results]
    )
    return np.abs(found / true - 1 if QUANTITIES[name].ratio else found - true)


def covered(results: list[Result], name: str) -> int:
    return sum(
        found.estimates[name].low <= truth[name] <= found.estimates[name].high for truth, found, _ in results
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robots", type=int, default=20)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--also", type=Path, help="another policy to drive with, at delays of up to 18 ms")
    options = parser.parse_args()
    kinds = {
        "guided": (None, True, 0.5),
        "ordinary, no drag": (None, False, 0),
        "ordinary, drag": (None, False, 1),
        **({f"ordinary, {options.also.stem}": (options.also, False, 0)} if options.also else {}),
    }
    everything = []
    print("| Log | Delay, ms | Free speed, % | Loaded speed, % | Stall torque, % | Covered | Fit, CPU s |")
    print("|---" * 7 + "|")
    for index, (kind, settings) in enumerate(kinds.items()):
        results = run(options.robots, options.seed + index, *settings)
        sizes = [errors(results, name) * scale for name, scale in SHOWN.items()]
        share = np.mean([covered(results, name) for name in QUANTITIES]) / len(results)
        cells = [f"{np.median(size):.1f} / {size.max():.1f}" for size in sizes]
        print(
            f"| {kind} | {' | '.join(cells)} | {share:.0%} | {max(r[2] for r in results):.1f} |", flush=True
        )
        everything += results

    print(f"\nErrors are median / worst. Of all {len(everything)} logs:\n")
    print("| Parameter | Covered | Determined | Median error |\n" + "|---" * 4 + "|")
    for name, quantity in QUANTITIES.items():
        determined = sum(name not in findings.undetermined for _, findings, _ in everything)
        error = format(np.median(errors(everything, name)), ".1%" if quantity.ratio else ".2g")
        print(f"| `{name}` | {covered(everything, name)} | {determined} | {error} |")
    least = min(min(findings.fitted.explained, findings.duty_explained) for _, findings, _ in everything)
    print(f"\nThe lowest held-out score was {least:.0%}.")


if __name__ == "__main__":
    main()
