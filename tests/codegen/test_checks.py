"""Parity and budget pass what is right, and each can fail."""

import re

import numpy as np
import pytest
from compiler_models import make_model, mlp
from onnx.helper import make_node

from teeter.codegen.budget import check_budget
from teeter.codegen.compiler import compile_model
from teeter.codegen.parity import check_parity
from teeter.codegen.targets.target import Overhead
from teeter.firmware.fitted_parts import OVERHEAD


@pytest.fixture(scope="module")
def actor():
    return compile_model(mlp([4, 32, 32, 2]))


@pytest.fixture(scope="module")
def normalised():
    """Observations near 500, clipped 10 deviations out: samples around zero would see only the clip."""
    nodes = [
        make_node("Sub", ["obs", "mean"], ["centred"]),
        make_node("Div", ["centred", "deviation"], ["scaled"]),
        make_node("Clip", ["scaled", "low", "high"], ["clipped"]),
        make_node("MatMul", ["clipped", "w"], ["action"]),
    ]
    constants = {"mean": [500, -300], "deviation": [0.5, 0.25], "low": -10, "high": 10, "w": [[1], [2]]}
    constants = {name: np.float32(value) for name, value in constants.items()}
    return compile_model(make_model(nodes, {"obs": ["batch", 2]}, ["action"], constants))


def test_parity_passes_on_ten_thousand_inputs(actor):
    check = check_parity(actor)
    assert check.passed, check
    assert check.figures["inputs"] >= 10_000
    assert 0 < check.figures["worst_error"] <= 1e-5


def test_one_slightly_changed_weight_fails_parity(actor):
    weight = re.search(r"weights_\d+\[1056\] = \{\n(?:.*\n){20} +(\S+)f,", actor.header)
    edited = actor.header[: weight.start(1)] + str(float(weight[1]) + 0.002) + actor.header[weight.end(1) :]
    check = check_parity(actor, edited)
    assert not check.passed
    assert re.search(r"'action'\[\d\] is .* in C and .* in onnxruntime", check.summary)


@pytest.mark.parametrize(
    ("right", "wrong"), [("(-10.0f)", "(-10.1f)"), (" 10.0f", " 10.1f"), ("500.0f", "500.01f")]
)
def test_parity_reaches_every_clip_and_the_range_between(normalised, right, wrong):
    assert check_parity(normalised).passed
    assert not check_parity(normalised, normalised.header.replace(right, wrong)).passed


def test_a_header_that_swallows_nan_fails_parity(normalised):
    swallowing = re.sub(r"= (\w+) < \(-10.0f\);", r"= !(\1 >= -10.0f);", normalised.header)
    check = check_parity(normalised, swallowing)
    assert not check.passed
    assert "NaN" in check.summary


def test_a_header_of_another_size_fails_parity(actor):
    check = check_parity(actor, compile_model(mlp([6, 8, 2])).header)
    assert not check.passed
    assert "ACTOR_OBS_SIZE" in check.summary


def test_the_budget_covers_the_whole_period(actor):
    figures = check_budget(actor).figures
    assert 1.98e-3 < OVERHEAD.bus_s < 3e-3  # the bits on the wire alone take 1.98 ms
    assert figures["worst_s"] == pytest.approx(OVERHEAD.bus_s + (figures["cycles"] + OVERHEAD.cycles) / 240e6)
    assert check_budget(actor).passed
    assert not check_budget(actor, period_s=0.002).passed
    assert check_budget(actor, period_s=0.002, overhead=Overhead()).passed


def test_an_oversized_network_fails_the_budget_and_says_why():
    check = check_budget(compile_model(mlp([4, 256, 256, 2])))
    assert not check.passed
    assert "overrun" in check.summary
    assert "read from flash" in check.summary


@pytest.mark.parametrize("resource", ["stack", "flash"])
def test_too_little_memory_fails_the_budget(actor, resource):
    check = check_budget(actor, overhead=Overhead(**{f"{resource}_bytes": 2**22}))
    assert not check.passed
    assert f"{resource} is over" in check.summary
