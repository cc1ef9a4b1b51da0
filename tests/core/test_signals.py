"""What each signal means. Stored policies name their signals, so no meaning may ever change."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

import teeter
from teeter.firmware.batch import SIGNALS, ControlBatch
from teeter.training.policy.interface import core_settings, make_interface

ROBOT = teeter.load_robot()
PERIOD_S, FAST_S, MEDIUM_S, SLOW_S = 0.005, 0.015, 0.06, 0.7
INTERFACE = make_interface(
    ROBOT,
    tuple(SIGNALS),
    fast_s=FAST_S,
    medium_s=MEDIUM_S,
    slow_s=SLOW_S,
    duty_filter_s=0.005,
    distance_limit_m=0.11,
)
PERIODS, FROZEN_EVERY = 600, 50
FROZEN = Path(__file__).with_name("signals_0.1.0.toml")


def ride():
    """Each period's raw readings and commands, and the signals and channels that the core gave for them.

    It sways, drives, goes straight and then turns, with commands and actions that pass their limits.
    """
    t = PERIOD_S * np.arange(1, PERIODS + 1)
    core = ControlBatch(core_settings(ROBOT, INTERFACE), 1)
    raw, turning = np.zeros(PERIODS, core.readings.dtype), np.maximum(t - 1.5, 0)
    raw["imu_ok"] = raw["encoders_ok"] = 1
    raw["accel"] = np.rint(
        np.transpose([150 * np.sin(3 * t), 700 * np.sin(9 * t), 4096 + 90 * np.cos(40 * t)])
    )
    raw["gyro"] = np.rint(np.transpose([-900 * np.cos(9 * t), 60 * np.sin(5 * t), 80 + 900 * turning]))
    travel = 500 * t + 60 * np.sin(4 * t)
    raw["encoder"] = np.floor(np.transpose([travel - 55 * turning**2, travel + 55 * turning**2]))
    commands = np.transpose([0.7 * np.cos(1.1 * t), 3.5 * np.sin(2 * t)])
    actions = np.transpose([0.2 + 0.9 * np.sin(11 * t), 0.1 + 0.4 * np.cos(6 * t)])
    signals, channels = np.zeros((PERIODS, len(SIGNALS))), np.zeros((PERIODS, 2))
    fresh = core.controls["supervisor"].copy()
    for period in range(PERIODS):
        core.controls["supervisor"] = fresh  # no real robot moves like this, and its rules are not under test
        signals[period] = core.observe_raw(raw[period], commands[period])[0]
        core.actuate(actions[period])
        channels[period] = core.channels[0]
    return raw, commands, actions, dict(zip(SIGNALS, signals.T, strict=True)), channels


def lag(values, seconds, share=1):
    """A first-order filter, as the weighted sum of the past that it is."""
    taken = share * PERIOD_S / (PERIOD_S + seconds)
    return np.convolve(values, taken * (1 - taken) ** np.arange(PERIODS))[:PERIODS]


def clipped_integral(rates, limit):
    totals = [0]
    for rate in rates:
        totals.append(min(max(totals[-1] + PERIOD_S * rate, -limit), limit))
    assert limit in np.abs(totals), "the ride must reach the limit"
    return totals[1:]


@pytest.fixture(scope="module")
def ridden():
    return ride()


@pytest.fixture(scope="module")
def meanings(ridden):
    """From docs/python.md and the BALA2's figures. The three fused estimates are pinned further down."""
    raw, commands, actions, signals, _ = ridden
    pitch, pitch_rate, yaw_rate = (signals[name] for name in ("pitch", "pitch_rate", "yaw_rate"))
    gyro_y = np.radians(-raw["gyro"][:, 0] / 16.4)
    left, right = np.diff(raw["encoder"], axis=0, prepend=0).T * 2 * np.pi / 420 / PERIOD_S
    over_floor = 0.0225 * ((left + right) / 2 + pitch_rate)
    speed = lag(over_floor, FAST_S)
    speed_command, turn_command = commands[:, 0].clip(-0.5, 0.5), commands[:, 1].clip(-3, 3)
    speed_reference, turn_reference = lag(speed_command, SLOW_S, 2), lag(turn_command, FAST_S, 0.5)
    last_left, last_right = (
        np.r_[0, lag((actions[:, 0] + side * actions[:, 1]).clip(-1, 1), 0.005)[:-1]] for side in (-1, 1)
    )
    drive, steer = (last_left + last_right) / 2, (last_right - last_left) / 2
    tutorial = 0.99 * PERIOD_S * gyro_y - 0.01 * np.arctan2(raw["accel"][:, 1], raw["accel"][:, 2])
    return {
        "pitch_slow": lag(pitch, SLOW_S),
        "pitch_rate_fast": lag(pitch_rate, FAST_S),
        "shake": lag(np.abs(lag(pitch_rate, FAST_S)), SLOW_S),
        "speed_fast": speed,
        "speed_medium": lag(speed, MEDIUM_S),
        "speed_slow": lag(speed, SLOW_S),
        "speed_command": speed_command,
        "speed_reference": speed_reference,
        "distance_error": clipped_integral(over_floor - speed_reference, 0.11),
        "drive": drive,
        "drive_fast": lag(drive, FAST_S),
        "drive_medium": lag(drive, MEDIUM_S),
        "drive_slow": lag(drive, SLOW_S),
        "turn_command": turn_command,
        "turn_reference": turn_reference,
        "heading_error": clipped_integral(yaw_rate - turn_reference, 0.4),
        "steer": steer,
        "steer_medium": lag(steer, MEDIUM_S),
        "gyro_y": gyro_y,
        "wheel_rate_left": left,
        "wheel_rate_right": right,
        "tutorial_pitch": np.convolve(tutorial, 0.99 ** np.arange(PERIODS))[:PERIODS],
        "tutorial_speed_command": speed_command / 0.5,
        "tutorial_turn_command": turn_command / 1.5,
    }


@pytest.mark.parametrize(
    "name", [name for name in SIGNALS if name not in ("pitch", "pitch_rate", "yaw_rate")]
)
def test_a_signal_means_what_the_manual_says(ridden, meanings, name):
    size = np.abs(meanings[name]).max()
    assert size > 0.01, "the ride must move it"
    np.testing.assert_allclose(ridden[3][name], meanings[name], rtol=0, atol=2e-4 * size)


@pytest.mark.parametrize(("lean", "turn"), [(0.3, 0.0), (-0.2, 1.5), (0.25, -2.0)])
def test_pitch_and_its_rate_and_the_yaw_rate_are_those_of_a_rigid_body(lean, turn):
    """It nods about `lean` while it spins on the spot, and the sensors read what mechanics says."""
    core = ControlBatch(core_settings(ROBOT, INTERFACE), 1)
    core.start(pitch=lean)
    for t in PERIOD_S * np.arange(1, 400):
        pitch, rate = lean + 0.1 * np.sin(3 * t), 0.3 * np.cos(3 * t)
        up = np.array([[-np.sin(pitch), 0, np.cos(pitch)]])
        wheels = lean - pitch + np.array([[-1, 1]]) * turn * t * 0.077 / 2 / 0.0225
        core.observe(9.81 * up, turn * up + [0, rate, 0], np.rint(wheels * 420 / 2 / np.pi), 0)
        found = [core.signal(name)[0] for name in ("pitch", "pitch_rate", "yaw_rate")]
        np.testing.assert_allclose(found, [pitch, rate, turn], atol=0.004)


def test_the_trace_that_the_first_release_gave_is_unchanged(ridden):
    frozen = tomllib.loads(FROZEN.read_text(encoding="utf-8"))
    *_, signals, channels = ridden
    rows = slice(FROZEN_EVERY - 1, None, FROZEN_EVERY)
    assert channels[rows].tolist() == frozen["channels"]
    for name, values in frozen["signals"].items():
        np.testing.assert_allclose(signals[name][rows], values, rtol=2e-5, atol=2e-6, err_msg=name)
    assert len(frozen["signals"]) == 27
