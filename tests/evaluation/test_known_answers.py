"""Figures from published lessons on domain randomisation, through teeter's own code."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from teeter.training.evaluation.intervals import Rate
from teeter.training.worlds import sample

EXAMPLE = SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "examples" / "scalar_actuator.py"))


def test_sampling():
    low, high = np.array([[2, 3.2], [2.8, 3.8], [0, 2], [0, 0.08], [0, 0.04]]).T
    values = sample(low, high, [0.5, 0.25, 0.9, 0.5, 0.1], [False, False, True, False, False])
    assert values == pytest.approx([2.6, 3.05, 2, 0.04, 0.004])


@pytest.mark.parametrize(("successes", "expected"), [(139, (63, 76)), (175, (82, 91)), (200, (98, 100))])
def test_intervals(successes, expected):
    rate = Rate.of(np.arange(200) < successes)
    # By way of tenths: Wilson's upper end for 139 is 75.46%, which is published as 76%.
    assert (round(round(100 * rate.low, 1)), round(round(100 * rate.high, 1))) == expected


def test_the_mean_over_worlds_is_not_the_worst_world():
    gains = EXAMPLE.FIVE_GAINS
    assert gains == pytest.approx([0.5, 0.75, 1, 1.25, 1.5])
    assert EXAMPLE.train(np.ones(1)) == pytest.approx(1)
    assert EXAMPLE.train(gains) == pytest.approx(8 / 9)
    assert EXAMPLE.train(gains, worst_fraction=0.2) == pytest.approx(1)
    assert EXAMPLE.loss(8 / 9, gains) == pytest.approx(1 / 9)
    assert [EXAMPLE.loss(k, gains, 0.2) for k in (1, 8 / 9)] == pytest.approx([0.25, 0.308642], abs=1e-6)


@pytest.mark.parametrize(
    ("k", "gain", "expected"),
    [
        (1, 1.0, (0, 1)),
        (1, 1.8, (0.262144, 2.586890)),
        (1, 2.5, (11.390625, 102.997070)),
        (8 / 9, 1.0, (0.000002, 0.8)),
        (8 / 9, 1.8, (0.046656, 1.231881)),
        (8 / 9, 2.5, (3.333505, 16.179604)),
    ],
)
def test_distance_and_effort(k, gain, expected):
    assert EXAMPLE.roll_out(k, gain) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("k", "limit"), [(1, 2), (8 / 9, 2.25)])
def test_stability_limits(k, limit):
    assert EXAMPLE.roll_out(k, limit - 0.01)[0] < 1 < EXAMPLE.roll_out(k, limit + 0.01)[0]


def test_the_example_runs(capsys):
    EXAMPLE.main()
    assert "K = 0.8889, stable for gains below 2.25" in capsys.readouterr().out
