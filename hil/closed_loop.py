"""The board balances a simulated robot through a push, a drive and a turn."""

import math
import time

import numpy as np

from teeter.common.checks import Check
from teeter.common.progress import progress
from teeter.firmware.protocol import EVENTS, STATES, name_of
from teeter.hil.bench import Bench, Trace
from teeter.training.simulator import FALL_ANGLE

# Equal parts of the run: speed, turn rate and a push at the start, as shares of the largest command.
# It is gentle: this tests the firmware, and `teeter evaluate` tests the policy.
COURSE = (
    (0.0, 0.0, 0.0),
    (0.0, 0.0, 0.1),
    (0.0, 0.0, 0.0),
    (0.4, 0.0, 0.0),
    (0.4, 0.0, 0.0),
    (0.0, 0.3, 0.0),
    (-0.3, -0.2, 0.0),
    (0.0, 0.0, 0.0),
    (0.0, 0.0, -0.1),
    (0.0, 0.0, 0.0),
)


def drive_course(bench: Bench, seconds: float) -> float:
    """Returns the wall-clock seconds that it took. Stops early if the robot falls."""
    limits, began = bench.robot.control, time.perf_counter()
    with progress("Closed loop", len(COURSE)) as update:
        for speed, turn, push in COURSE:
            bench.command(speed, turn)
            bench.simulator.push(np.array([push * limits.max_speed_m_s, 0.0]))
            bench.run(max(seconds / len(COURSE), bench.period_s))
            update(advance=1)
            if bench.simulator.fallen[0]:
                break
    return time.perf_counter() - began


def check_closed_loop(bench: Bench, wall_s: float) -> Check:
    trace = bench.trace()
    problems = _misreadings(trace, bench)
    states, reasons = (trace.results["sample"][field] for field in ("state", "reason"))
    fallen, disarmed = trace.tilt_deg > math.degrees(FALL_ANGLE), states != STATES["armed"]
    if (fallen | disarmed).any():
        first = np.argmax(fallen | disarmed)
        event = (
            "the robot fell" if fallen[first] else f"the motors were cut ({name_of(EVENTS, reasons[first])})"
        )
        problems.insert(0, f"{event} after {trace.time_s[first]:.2f} s")
    figures = {
        "seconds": len(trace) * trace.period_s,
        "worst_tilt_deg": float(trace.tilt_deg.max()),
        "real_time_factor": len(trace) * trace.period_s / wall_s,
    }
    summary = "; ".join(problems) or (
        f"balanced for {figures['seconds']:g} s of pushes and commands, "
        f"leaning at most {figures['worst_tilt_deg']:.1f}°"
    )
    return Check("closed loop", not problems, summary, "simulated", figures)


def _misreadings(trace: Trace, bench: Bench) -> list[str]:
    """Compare what the firmware took each raw value to mean with what the simulator meant by it."""
    beliefs, wheels, axes = trace.results["beliefs"], ("left", "right"), ("forward", "left", "up")
    to_rate = 2 * math.pi / bench.robot.wheels.counts_per_turn / trace.period_s
    wheel_rate = np.diff(trace.counts, axis=0, prepend=0) * to_rate
    problems = []
    for pattern, names, believed, true in (
        ("the {} encoder", wheels, beliefs["wheel_rate"], wheel_rate),
        ("the {} motor", wheels, beliefs["duty"], trace.duty),
        ("the IMU's {} axis", axes, beliefs["accel"], trace.accel),
    ):
        for column, name in enumerate(names):
            if not _agrees(believed[:, column], true[:, column]):
                reversed_ = _agrees(-believed[:, column], true[:, column])
                problems.append(
                    f"{pattern.format(name)} {'has the wrong sign' if reversed_ else 'is mixed up'}"
                )
    if problems:
        problems.append("the firmware's description is not wired like the simulated robot (see --wired-as)")
    return problems


def _agrees(believed: np.ndarray, true: np.ndarray) -> bool:
    """Loose enough for whole counts, and for a sensor that saturates in a fall."""
    return bool(np.mean(np.abs(believed - true) <= 0.02 + 0.02 * np.abs(true)) > 0.95)
