"""Which sensor or dimension may have the wrong scale, and what that would do to the estimates.

Nothing is corrected, as the firmware may share the fault. A log whose sensors plainly disagree is refused.
Otherwise each interval is widened to hold the truth under every single fault that the log leaves possible.
"""

from dataclasses import dataclass

import numpy as np

from teeter.common.errors import InputError
from teeter.training.identification.comparisons import FARTHEST, Comparison, Scales
from teeter.training.identification.log import Log
from teeter.training.identification.quantities import QUANTITIES, Estimate
from teeter.training.robot.description import Robot

# Misfits, which are squares of standard deviations.
REFUSED = 30.0
NOTICED = 9.0
AS_LIKELY = 6.0  # beyond the best suspect's
INTERVAL = 4.0  # beyond a suspect's best factor's

FACTORS = np.geomspace(1 / 8, 8, 2001)
FLAT_ROWS = 10  # at the largest duty, which make it a limit

ENCODERS, DUTIES = ("encoder_left", "encoder_right"), ("duty_left", "duty_right")

# The scales that each suspect changes together, and what to check. `wheels` are the description's.
SUSPECTS = {
    "both encoders": (ENCODERS, "the description's counts_per_turn of {wheels.counts_per_turn:g}"),
    "encoder_left": (("encoder_left",), "that both encoders count alike"),
    "encoder_right": (("encoder_right",), "that both encoders count alike"),
    "wheels.radius_m": (("radius",), "the description's radius_m of {wheels.radius_m:g}"),
    "wheels.track_m": (("track",), "the description's track_m of {wheels.track_m:g}, and for skidding"),
    "the accelerometer": (("accel_x", "accel_y", "accel_z"), "its range, and imu.counts_per_g"),
    "the gyro": (("gyro_y", "gyro_z"), "its range, and imu.counts_per_deg_s"),
    **{
        axis: ((axis,), "that axis's calibration")
        for axis in ("accel_x", "accel_y", "accel_z", "gyro_y", "gyro_z")
    },
    "time_s": (("time",), "that it is read from a clock, in seconds"),
    "the IMU's height above the floor": (("imu_height",), "the description's imu.position_m"),
}

# The power of each scale in an estimate. They follow from the equations, and agree with fits of scaled logs.
_COUNTS, _DUTY = dict.fromkeys(ENCODERS, 0.5), dict.fromkeys(DUTIES, 0.5)
_PER_DUTY = dict.fromkeys(DUTIES, -0.55)
_SPEED = _COUNTS | _PER_DUTY | {"time": -1}
POWERS: dict[str, dict[str, float]] = {
    "delay_s": {"time": 1},
    "imu_filter_s": {"time": 1},
    "free_speed_rad_s": _SPEED,
    "loaded_speed_rad_s": _SPEED,
    "stall_torque_n_m": _COUNTS | _PER_DUTY | {"time": -2, "radius": 2},
    "rotor_inertia_kg_m2": {"radius": 2},
    "dead_band": _DUTY,
    "gear_friction": _DUTY,
    "com_height_m": _COUNTS | {"time": -2, "radius": 2, "accel_x": -1},
    "balance_offset_deg": {"accel_x": 1, "accel_z": -1},
}
MISMATCH = {"encoder_right": 1, "encoder_left": -1, "duty_right": -1, "duty_left": 1}  # times the logarithm


@dataclass(frozen=True)
class Doubts:
    """For each fault that may be there, its scales' likeliest factor, their least and their greatest."""

    faults: list[Scales]
    notes: list[str]

    def widened(self, name: str, found: Estimate) -> Estimate:
        quantity, low, high = QUANTITIES[name], found.low, found.high
        forth, back = (np.log, np.exp) if quantity.ratio else (np.asarray, np.asarray)
        value, least, most = forth(np.array(found))
        below, above = value - least, most - value
        for scales in self.faults:
            if name == "mismatch":
                undone = value - _logarithm(MISMATCH, scales)
            else:
                undone = forth(found.value * np.exp(-_logarithm(POWERS[name], scales)))
            low = min(low, float(back(undone[0] - np.hypot(below, undone[0] - undone.min()))))
            high = max(high, float(back(undone[0] + np.hypot(above, undone.max() - undone[0]))))
        return Estimate(found.value, max(low, quantity.lowest), high)

    def applied(self, estimates: dict[str, Estimate]) -> dict[str, Estimate]:
        return estimates | {name: self.widened(name, estimates[name]) for name in (*POWERS, "mismatch")}


def _logarithm(powers: dict[str, float] | dict[str, int], scales: Scales) -> np.ndarray:
    return sum((powers.get(name, 0) * np.log(factors) for name, factors in scales.items()), np.zeros(3))


def check_scales(log: Log, comparisons: list[Comparison], robot: Robot) -> Doubts:
    def misfit(scales: Scales) -> np.ndarray:
        return sum((comparison.misfit(scales) for comparison in comparisons), np.zeros(len(FACTORS)))

    misfits = {name: misfit(dict.fromkeys(scales, FACTORS)) for name, (scales, _) in SUSPECTS.items()}
    as_logged = misfit({})[0]
    if as_logged > REFUSED:
        raise InputError(f"{log.path}: {_disagreement(comparisons, misfits, robot)}")

    near = np.abs(np.log(FACTORS)) < np.log(FARTHEST)
    # The weak pull towards 1 picks the likeliest factor where the log has no preference.
    misfits = {name: np.where(near, each + np.log(FACTORS) ** 2, np.inf) for name, each in misfits.items()}
    faults: list[Scales] = []
    for name, each in _likeliest(misfits).items():
        ends = FACTORS[each <= each.min() + INTERVAL][[0, -1]]
        faults.append(dict.fromkeys(SUSPECTS[name][0], np.array([FACTORS[each.argmin()], *ends])))
    notes = []
    if as_logged - min(each.min() for each in misfits.values()) > NOTICED:
        notes.append(f"The intervals are wider, because {_disagreement(comparisons, misfits, robot)}.")
    elif max(np.ptp(np.log(scales.get("radius", np.ones(1)))) for scales in faults) > 0.25:
        notes.append(
            "The intervals are wider, because the robot drives and turns too little on the floor for the "
            "IMU to check the encoders' scale and the wheels' radius."
        )
    if limits := _duty_limits(log):
        faults.append({name: np.full(3, top) for name, top in limits.items()})
        faults.append(dict.fromkeys(DUTIES, np.full(3, np.abs(log.duty).max())))
        notes.append(
            "The intervals are wider, because "
            + " and ".join(f"{name} stops at {top:.3g}" for name, top in limits.items())
            + ". That may be a limit, or full duty wrongly scaled. A log that reaches 1 settles it."
        )
    return Doubts(faults, notes)


def _likeliest(misfits: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    best = min(each.min() for each in misfits.values())
    return {name: each for name, each in misfits.items() if each.min() <= best + AS_LIKELY}


def _disagreement(comparisons: list[Comparison], misfits: dict[str, np.ndarray], robot: Robot) -> str:
    sizes = [comparison.misfit({})[0] for comparison in comparisons]
    findings = [
        comparison.finding.format(f"{comparison.ratio:.3g}")
        for comparison, size in zip(comparisons, sizes, strict=True)
        if size >= min(NOTICED, max(sizes))
    ]
    causes = [
        f"{name} at {FACTORS[each.argmin()]:.2f} times the true scale "
        f"(check {SUSPECTS[name][1].format(wheels=robot.wheels)})"
        for name, each in _likeliest(misfits).items()
        if each.min() < REFUSED / 2
    ]
    explanation = (
        f"That fits {'; or '.join(causes)}"
        if causes
        else "No one scale explains it; check the columns' units and signs, and the description's "
        f"counts_per_turn of {robot.wheels.counts_per_turn:g}, radius_m and track_m"
    )
    return f"the sensors disagree: {'; '.join(findings)}. {explanation}"


def _duty_limits(log: Log) -> dict[str, float]:
    """No sensor can check the duty's scale. But one that is cut off short of 1 may be at its full there."""
    sizes = np.abs(log.duty)
    tops = sizes.max(axis=0)
    flat = ((sizes == tops).sum(axis=0) >= FLAT_ROWS) & (tops < 0.99)
    return {name: float(top) for name, top, is_flat in zip(DUTIES, tops, flat, strict=True) if is_flat}
