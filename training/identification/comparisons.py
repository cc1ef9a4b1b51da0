"""Sets a log's sensors against each other and against gravity.

Each comparison is a sum that geometry makes zero, whatever the motors and the masses are. So it shares no
assumption with the fit, which would take a sensor's wrong scale for a different robot.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

from teeter.training.identification.body import axle_force
from teeter.training.identification.motion import Motion
from teeter.training.robot.description import GRAVITY, Robot

# Standard deviations of what is sound, as shares.
CHIP = 0.01  # an IMU's gain on one axis
LEVEL = 0.025  # an accelerometer's gain and offset together, at 1 g
TYRE = 0.006  # one wheel's rolling radius
TRACK = 0.06  # where on its width a tyre grips
CLOCK = 0.005
PLACE = 0.04  # the IMU's height above the floor
ROLL = 0.025  # gravity that a body feels sideways as it gives in a bend

SHARP_S, SMOOTH_S, POSE_S, DRIFT_S = 0.03, 0.15, 0.3, 1.5  # widths of smoothing
FADE_S = 0.08  # at each end of a spell on the floor, or the last shake would stay in a sum
BLOCK_S = 1.0
FEWEST_BLOCKS = 3
SHORTEST_REST_S = 0.5
FARTHEST = 2.2  # the factor by which a scale is taken to be wrong at most, where the log does not say

Scales = Mapping[str, np.ndarray]
"""Logged or described ÷ true, by column or dimension. What is left out is right."""


class Term(NamedTuple):
    """`powers` say how it grows with each scale."""

    size: float
    tolerance: float
    powers: dict[str, int]


@dataclass(frozen=True)
class Comparison:
    """`finding` is a sentence about `ratio`. `noise` is a standard deviation of the terms' sum."""

    name: str
    finding: str
    ratio: float
    terms: list[Term]
    noise: float

    def misfit(self, scales: Scales) -> np.ndarray:
        """The square of the sum, in standard deviations, once these scales are undone."""
        total, variance = np.zeros(1), np.full(1, self.noise**2)
        for term in self.terms:
            size = np.full(1, term.size)
            for name, power in term.powers.items():
                size = size / scales.get(name, 1.0) ** power
            total, variance = total + size, variance + (term.tolerance * size) ** 2
        return total**2 / variance


def compare(motion: Motion, floor: np.ndarray, robot: Robot) -> list[Comparison]:
    """Those that the log allows. `floor` marks the rows in which the robot balances."""
    found = _gravity(motion, floor) + _clock(motion, robot)
    floor = ~motion.near(~floor, SHARP_S)
    if floor.sum() * motion.period >= (FEWEST_BLOCKS - 1) * BLOCK_S:
        rolling = _Rolling(motion, floor, robot)
        # Firmware that reads only the plane of travel fills the other columns with a constant.
        has_yaw, has_sideways = np.ptp(motion.gyro[:, 2]) > 0, np.ptp(motion.accel[:, 1]) > 0
        found.append(rolling.forward())
        found += [rolling.sideways()] if has_yaw and has_sideways else []
        found += rolling.turning() if has_yaw else []
    return found


def _gravity(motion: Motion, floor: np.ndarray) -> list[Comparison]:
    """Resting on its face, a robot shows the forward axis's scale, as it shows the upward's standing."""
    accel = motion.smooth(motion.accel, POSE_S)
    calm = motion.smooth(((motion.accel - accel) ** 2).sum(axis=1), POSE_S) < 1
    tilted = np.abs(accel[:, 0]) > 0.7 * np.abs(accel[:, 2])
    found = []
    for pose, rows in ("upright", (floor | calm) & ~tilted), ("tilted", calm & tilted):
        if rows.sum() * motion.period >= SHORTEST_REST_S:
            lengths = np.linalg.norm(accel[rows], axis=1)
            length, shares = np.median(lengths), np.mean((accel[rows] / lengths[:, None]) ** 2, axis=0)
            terms = [
                Term(length * share, 0, {f"accel_{axis}": 1})
                for axis, share in zip("xyz", shares, strict=True)
            ]
            finding = f"{pose}, the accelerometer shows {{}} times gravity"
            terms.append(Term(-GRAVITY, LEVEL, {}))
            found.append(Comparison(f"gravity_{pose}", finding, length / GRAVITY, terms, 0))
    return found


def _clock(motion: Motion, robot: Robot) -> list[Comparison]:
    """Rows at the described period vouch for the clock. Rows at another period say nothing against it."""
    ratio = motion.period / robot.control.period_s
    if abs(ratio - 1) > CLOCK:
        return []
    terms = [Term(ratio, 0, {"time": 1}), Term(-1, CLOCK, {})]
    return [Comparison("clock", "the rows are {} control periods apart", ratio, terms, 0)]


class _Rolling:
    """Comparisons that hold while the wheels roll on the floor."""

    def __init__(self, motion: Motion, floor: np.ndarray, robot: Robot) -> None:
        self._motion, self._floor, self._robot = motion, floor, robot
        self._force = motion.smooth(axle_force(motion, robot), SHARP_S)
        self._gyro = motion.smooth(motion.gyro, SHARP_S)
        self._rims = robot.wheels.radius_m * motion.smooth(motion.wheel_rate, SHARP_S)
        tilt = np.arctan2(-self._force[:, 0], self._force[:, 2])
        swung = np.cumsum(self._gyro[:, 1] * floor) * motion.period
        tilt = swung + motion.smooth((tilt - swung) * floor, 2 * POSE_S) / (
            motion.smooth(floor, 2 * POSE_S) + 1e-9
        )
        self._upright = np.cos(np.clip(tilt, -1, 1))

    def forward(self) -> Comparison:
        """The forward accelerometer feels the wheels speed up, less the gravity of the gyro's lean."""
        motion, pitch_rate = self._motion, self._gyro[:, 1]
        fading = motion.smooth(~motion.near(~self._floor, 2.5 * FADE_S), FADE_S)

        def summed(rate: np.ndarray) -> np.ndarray:
            """Summed on the floor alone, so that nothing from a fall is carried on."""
            total = np.cumsum(rate * fading) * motion.period
            return motion.smooth(total, SMOOTH_S) - motion.smooth(total, DRIFT_S)

        swing, imu_height = motion.rate_of(pitch_rate), self._robot.imu.position_m[2]
        felt, swung, left, right = (
            summed(motion.rate_of(signal))
            for signal in (
                self._force[:, 0] + imu_height * swing,
                -(imu_height + self._robot.wheels.radius_m * self._upright) * swing,
                *(motion.rate_of(self._rims).T * self._upright / 2),
            )
        )
        lean = summed(GRAVITY * pitch_rate * self._upright)
        # These take up the IMU's lag, its bias and its roll.
        others = [summed(rate) for rate in (swing, np.ones(len(swing)), self._gyro[:, 2])]
        rolling = {"time": -2, "radius": 1}
        return self._along(
            "forward",
            "the encoders show {} times the forward acceleration that accel_x and gyro_y do",
            left + right,
            others,
            [(left, TYRE, rolling | {"encoder_left": 1}), (right, TYRE, rolling | {"encoder_right": 1})],
            [
                (felt, CHIP, {"accel_x": 1}),
                (lean, CHIP, {"gyro_y": 1, "time": 1}),
                (swung, PLACE, {"gyro_y": 1, "time": -1, "imu_height": 1}),
            ],
            least_noise=0.001,
        )

    def sideways(self) -> Comparison:
        """In a bend, the sideways accelerometer feels the speed times the rate of turn."""
        turn = self._gyro[:, 2] / self._upright
        left, right = (self._slow(rim * turn / 2) for rim in self._rims.T)
        rolling = {"time": -1, "radius": 1, "gyro_z": 1}
        others = [self._force[:, 0], self._motion.rate_of(turn), self._gyro[:, 1] * turn, self._floor]
        return self._along(
            "sideways",
            "in bends, the encoders and gyro_z show {} times the acceleration that accel_y does",
            left + right,
            [self._slow(other) for other in others],
            [(left, CHIP, rolling | {"encoder_left": 1}), (right, CHIP, rolling | {"encoder_right": 1})],
            [(self._slow(self._force[:, 1]), ROLL, {"accel_y": 1})],
            least_noise=0.003,
        )

    def turning(self) -> list[Comparison]:
        """The wheels differ by the gyro's rate of turn: in a turn, and also when there is none."""
        left, right = (self._slow(rim) for rim in self._rims.T)
        apart = self._slow(self._robot.wheels.track_m * self._gyro[:, 2] / self._upright)
        others, rolling = [self._slow(self._floor), self._slow(self._gyro[:, 1])], {"time": -1, "radius": 1}
        by_left, by_right = (rolling | {f"encoder_{side}": 1} for side in ("left", "right"))
        by_gyro = (apart, TRACK, {"gyro_z": 1, "track": 1})
        return [
            self._along(
                "turning",
                "the encoders show {} times the turning that gyro_z does",
                apart,
                [*others, left + right],
                [(right, TYRE, by_right), (-left, TYRE, by_left)],
                [by_gyro],
                least_noise=0.0004,
            ),
            self._along(
                "straight",
                "where gyro_z shows no turn, encoder_right counts {} times as fast as encoder_left",
                left + right,
                [*others, apart],
                [(right, TYRE, by_right)],
                [(left, TYRE, by_left), by_gyro],
                least_noise=0.0003,
            ),
        ]

    def _slow(self, signal: np.ndarray) -> np.ndarray:
        return self._motion.smooth(signal * self._floor, SMOOTH_S)

    def _along(
        self,
        name: str,
        finding: str,
        pattern: np.ndarray,
        others: list[np.ndarray],
        one_side: list[tuple[np.ndarray, float, dict[str, int]]],
        other_side: list[tuple[np.ndarray, float, dict[str, int]]],
        least_noise: float,
    ) -> Comparison:
        """Each side of an equation, measured along the part of `pattern` that `others` do not explain.

        `least_noise` is for gear play and the encoders' steps, which follow any pattern that is small enough.
        """
        floor, nuisances = self._floor, np.transpose(others)[self._floor]
        signals = np.transpose([pattern, *(signal for signal, _, _ in one_side + other_side)])[floor]
        signals -= nuisances @ np.linalg.lstsq(nuisances, signals)[0]
        weights = signals[:, 0] / (np.sqrt(np.mean(signals[:, 0] ** 2)) + 1e-12) / len(signals)
        parts = weights[:, None] * signals[:, 1:] * np.repeat([1, -1], [len(one_side), len(other_side)])
        sizes = parts.sum(axis=0)
        terms = [Term(size, *part[1:]) for size, part in zip(sizes, one_side + other_side, strict=True)]
        ratio = sizes[: len(one_side)].sum() / (-sizes[len(one_side) :].sum() or 1e-12)

        count = max(int(len(signals) * self._motion.period / BLOCK_S), FEWEST_BLOCKS)
        starts = np.linspace(0, len(signals), count, endpoint=False).astype(int)
        scatter = _scatter(np.add.reduceat(parts, starts), np.add.reduceat(weights**2, starts), terms)
        return Comparison(name, finding, float(ratio), terms, float(np.hypot(scatter, least_noise)))


def _scatter(blocks: np.ndarray, shares: np.ndarray, terms: list[Term]) -> float:
    """The standard deviation of the terms' sum, from its blocks, which hold these `shares` of the pattern.

    A wrong scale must not hide itself as noise, so it is taken with the scale undone that leaves least.
    """
    errors, factors = [blocks.sum(axis=1)], np.geomspace(1 / FARTHEST, FARTHEST, 1001)
    for name in {name for term in terms for name in term.powers}:
        undone = blocks @ factors ** np.array([[-term.powers.get(name, 0)] for term in terms])
        errors += list(undone.T[np.flatnonzero(np.diff(undone.sum(axis=0) > 0))])  # where the sum is zero
    # A pattern that lies in a few blocks is known only as well as those few show.
    freedom = max(shares.sum() ** 2 / ((shares**2).sum() + 1e-60) - 1, 1)
    return np.linalg.norm(errors, axis=1).min() * np.sqrt(1 + 1 / freedom) * stats.t.ppf(0.975, freedom) / 2
