"""Checks of a robot against its description. They use raw counts, so the firmware's beliefs do not matter."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from teeter.common.checks import Check
from teeter.common.progress import progress
from teeter.hil.client import RobotError, in_words, state_is
from teeter.hil.physical.session import OWNER_PATIENCE_S, Session
from teeter.training.robot import GRAVITY
from teeter.training.worlds import named_ranges

WHEELS = ("left", "right")
TIPPED_DEG, STRAIGHT_DEG, STEADY_DEG_S, STEADY_S = 25, 12, 12, 0.4
GYRO_TOLERANCE = 0.25
GRAVITY_TOLERANCE = 0.12  # the datasheet allows 0.1 g of bias
RAMP_PER_S, RAMP_TOP = 0.1, 0.3
STAIRS = (0.3, 0.4, 0.5)
DUTY_MARGIN = 0.03  # the usual worlds' own
BUSIEST = 0.9  # of the period


@dataclass
class Examination:
    """`corrections` has what was found to differ, by table and key of the description."""

    session: Session
    checks: list[Check] = field(default_factory=list)
    corrections: dict[tuple[str, str], Any] = field(default_factory=dict)
    _encoders: list[tuple[int, int]] = field(default_factory=list)  # by wheel: channel from 0, and sign

    def sensors(self) -> None:
        """At rest: gravity, noise, errors and loop timing."""
        session, imu = self.session, self.session.robot.imu
        session.owner.wait_for("lay down")
        before = session.client.status()["counters"]
        samples = session.watch(2.0)
        status = session.client.status()
        errors = {
            name.replace("_", " "): int(status["counters"][name]) - int(before[name])
            for name in ("imu_errors", "imu_repeats", "encoder_errors", "encoder_jumps", "motor_errors")
        }
        accel, gyro = session.wiring.measurements(samples["readings"])
        gravity, noise = float(np.linalg.norm(accel.mean(axis=0))), float(gyro.std(axis=0).max())
        loudest = named_ranges(session.robot, "usual")["sensor_noise"][1] * max(imu.gyro_noise_rad_s, 0.002)
        problems = [f"{count} {name}" for name, count in errors.items() if count]
        if abs(gravity / GRAVITY - 1) > GRAVITY_TOLERANCE:
            problems.append("gravity is off: check imu.counts_per_g")
        if noise > loudest:
            problems.append("the gyro is noisier than in training, or the robot was moved")
        found = f"gravity {gravity:.2f} m/s², gyro noise {math.degrees(noise):.2f}°/s"
        self._add("sensors", problems, found, gravity_m_s2=gravity, gyro_noise_rad_s=noise, **errors)
        self.checks.append(check_loop_timing(session, samples))

    def imu_axes(self) -> None:
        owner = self.session.owner
        owner.wait_for("hold upright")
        up = _direction(self.session.watch(STEADY_S))
        axes, problems = [], []
        for move in ("tip forward", "tip left"):
            samples = self._watch_move(
                move, lambda recent: _degrees_between(_direction(recent), up) > TIPPED_DEG
            )
            tipped = _direction(samples[-self.session.periods(STEADY_S) :])
            axes.append(_axis_name(up * (tipped @ up) - tipped))  # gravity's reaction leans the other way
            ratio = self._turned_deg(samples) / _degrees_between(tipped, up)
            if abs(ratio - 1) > GYRO_TOLERANCE:
                problems.append(
                    f"in '{move}' the gyro saw {ratio:.2f} of the turn: check imu.counts_per_deg_s"
                )
            self._watch_move(
                "straighten", lambda recent: _degrees_between(_direction(recent), up) < STRAIGHT_DEG
            )
        axes.append(_axis_name(up))
        if len({axis[1] for axis in axes}) < 3:
            raise RobotError("both tips were about the same axis, or it was not upright; try again")
        problems += self._compare("imu", "axes", axes)
        self._add("IMU axes", problems, f"forward, left and up are the chip's {', '.join(axes)}")

    def encoders(self) -> None:
        session, enough = self.session, self.session.robot.wheels.counts_per_turn / 4
        session.owner.tell("free the wheels")
        for wheel in WHEELS:
            samples = self._watch_move(f"roll {wheel}", lambda recent: not _travel(recent).any(), enough)
            self._encoders.append(_largest(_travel(samples)))
        if self._encoders[0][0] == self._encoders[1][0]:
            raise RobotError("the same encoder counted both times; turn one wheel at a time, and try again")
        self._add("encoders", self._compare_wiring("encoder", self._encoders), "both count")

    def motors(self) -> None:
        """After `encoders`, which tell it which wheel turns and which way."""
        session, described = self.session, self.session.robot.motors
        session.owner.wait_for("free the wheels")
        session.owner.permit("Run each motor for about 5 s, at up to half duty?")
        with progress("Running the motors", 2) as update:
            runs = []
            for side in range(2):
                runs.append(self._run_motor(side))
                update(advance=1)
        by_wheel = {run.wheel: run for run in runs}
        if len(by_wheel) < 2:
            raise RobotError("both channels turned the same wheel; check the motor leads")
        wiring = [(by_wheel[wheel].channel, by_wheel[wheel].sign) for wheel in range(2)]
        self._add("motors", self._compare_wiring("motor", wiring), "both turn")

        idle, breakaway, free_speed = np.mean([run.figures for run in runs], axis=0).tolist()
        lost = described.dead_band + described.gear_friction
        problems = []
        if abs(idle - lost) > DUTY_MARGIN or abs(breakaway - lost - described.stiction) > DUTY_MARGIN:
            problems += self._compare("motors", "dead_band", _share(idle - described.gear_friction))
            problems += self._compare("motors", "stiction", _share(breakaway - idle))
        slowest, fastest = named_ranges(session.robot, "usual")["free_speed"]
        if not slowest <= free_speed / described.free_speed_rad_s <= fastest:
            problems.append(
                "the free speed is outside the usual worlds: charge the battery, or run teeter identify"
            )
        found = f"breakaway duty {breakaway:.3f}, {idle:.3f} lost turning, free speed {free_speed:.1f} rad/s"
        self._add(
            "dead band", problems, found, breakaway=breakaway, lost_duty=idle, free_speed_rad_s=free_speed
        )

    def _run_motor(self, side: int) -> "_MotorRun":
        """A slow ramp finds where the wheel breaks away; three stairs give the line of speed against duty."""
        session, robot = self.session, self.session.robot
        stair_s, ramp_step_s = 6 * robot.fall_time_s, 0.05
        ramp = [(duty, ramp_step_s) for duty in np.arange(0, RAMP_TOP, RAMP_PER_S * ramp_step_s)]
        levels = [*ramp, *((duty, stair_s) for duty in STAIRS), (0.0, stair_s)]
        orders = [(duty * (side == 0), duty * (side == 1), seconds) for duty, seconds in levels]
        with session.then_stopped():
            samples = np.array(list(session.follow("test", orders)))
        if not state_is(samples[-1], "testing"):
            raise RobotError(f"the motor test was cut short ({in_words(session.client.status())})")

        channel, duty_sign = _largest(samples["channels"].sum(axis=0, dtype=int))
        encoder, count_sign = _largest(_travel(samples))
        duty = np.abs(samples["channels"][:, channel]) / robot.motors.full_duty
        counts = samples["readings"]["encoder"][:, encoder]
        angle = np.abs(counts - counts[0]) * (2 * math.pi / robot.wheels.counts_per_turn)
        if angle.max() < math.pi:
            raise RobotError(f"no wheel turned on channel {channel + 1}; check the base's switch and battery")
        speeds = []
        for stair in STAIRS:
            settled = np.array_split(np.flatnonzero(np.abs(duty - stair) < 0.002), 2)[1]
            speeds.append(np.polyfit(samples["period"][settled] * session.period_s, angle[settled], 1)[0])
        slope, offset = np.polyfit(STAIRS, speeds, 1)
        wheel = [known for known, _ in self._encoders].index(encoder)
        figures = (-offset / slope, duty[np.argmax(angle > 0.06)], slope + offset)
        return _MotorRun(wheel, channel, duty_sign * count_sign * self._encoders[wheel][1], figures)

    def _watch_move(
        self, move: str, has_arrived: Callable[[np.ndarray], Any], counts: float = 0
    ) -> np.ndarray:
        """The samples until the robot is steady where it should be, with a wheel turned by `counts`."""
        session, seen = self.session, []
        recent: deque[Any] = deque(maxlen=session.periods(STEADY_S))
        bias = session.client.status()["gyro_bias"]
        with session.client.streaming() as samples:
            session.owner.tell(move)
            for index, sample in zip(range(session.periods(OWNER_PATIENCE_S)), samples, strict=False):
                seen.append(sample)
                recent.append(sample)
                if state_is(sample, "fault"):
                    raise RobotError(in_words(session.client.status()))
                if index % 10 or len(recent) != recent.maxlen:
                    continue
                window = np.array(recent)
                rate = np.linalg.norm(
                    session.wiring.measurements(window["readings"])[1] - bias, axis=1
                ).mean()
                turned = np.abs(_travel(np.array([seen[0], sample]))).max() >= counts
                if turned and (counts or rate < math.radians(STEADY_DEG_S)) and has_arrived(window):
                    return np.array(seen)
        raise RobotError(
            f"the sensors showed no '{move}' in {OWNER_PATIENCE_S:g} s; if you did it, one is dead"
        )

    def _turned_deg(self, samples: np.ndarray) -> float:
        rates = (
            self.session.wiring.measurements(samples["readings"])[1]
            - self.session.client.status()["gyro_bias"]
        )
        return math.degrees(np.linalg.norm(rates.sum(axis=0)) * self.session.period_s)

    def _compare_wiring(self, part: str, found: list[tuple[int, int]]) -> list[str]:
        channels, signs = [channel + 1 for channel, _ in found], [sign for _, sign in found]
        return self._compare("wiring", f"{part}_channels", channels) + self._compare(
            "wiring", f"{part}_signs", signs
        )

    def _compare(self, table: str, key: str, found: Any) -> list[str]:
        described = self.session.robot.model_dump(mode="json")[table][key]
        if found == described:
            return []
        self.corrections[table, key] = found
        return [f"{table}.{key} is {found}, not {described}"]

    def _add(self, name: str, problems: list[str], found: str, **figures: Any) -> None:
        summary = "; ".join([*problems, found]) if problems else f"{found}, as described"
        self.checks.append(Check(name, not problems, summary, self.session.evidence, figures))


@dataclass(frozen=True)
class _MotorRun:
    wheel: int
    channel: int
    sign: int
    figures: tuple[float, float, float]  # duty lost while turning, breakaway duty and free speed


def check_loop_timing(session: Session, samples: np.ndarray) -> Check:
    consecutive = np.diff(samples["period"]) == 1
    intervals_s = np.diff(samples["time_us"])[consecutive] / 1e6
    jitter_s = float(np.abs(intervals_s - session.period_s).max(initial=0))
    busy_s = int(samples["busy_us"].max()) / 1e6
    passed = (
        bool(consecutive.any()) and busy_s <= BUSIEST * session.period_s and jitter_s < session.period_s / 2
    )
    summary = (
        f"sensors to motors in {busy_s * 1e3:.2f} ms at worst (limit {BUSIEST * session.period_s * 1e3:g}), "
        f"periods off by up to {jitter_s * 1e3:.2f} ms (limit {session.period_s * 5e2:g})"
    )
    if session.evidence != "measured":
        summary += "; only the I2C wires' time is modelled"
    return Check("loop timing", passed, summary, session.evidence, {"busy_s": busy_s, "jitter_s": jitter_s})


def _direction(samples: np.ndarray) -> np.ndarray:
    mean = samples["readings"]["accel"].mean(axis=0)
    return mean / max(np.linalg.norm(mean), 1)


def _degrees_between(first: np.ndarray, second: np.ndarray) -> float:
    return math.degrees(math.acos(np.clip(first @ second, -1, 1)))


def _largest(values: np.ndarray) -> tuple[int, int]:
    """Its index and sign."""
    index = int(np.abs(values).argmax())
    return index, 1 if values[index] > 0 else -1


def _axis_name(vector: np.ndarray) -> str:
    index, sign = _largest(vector)
    return ("+" if sign > 0 else "-") + "xyz"[index]


def _travel(samples: np.ndarray) -> np.ndarray:
    """Each channel's counts from the first sample to the last."""
    return np.diff(samples["readings"]["encoder"][[0, -1]], axis=0)[0]


def _share(value: float) -> float:
    return round(min(max(value, 0.0), 0.5), 3)
