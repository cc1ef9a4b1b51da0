"""int16 and int8."""

import subprocess
from itertools import product

import numpy as np
import pytest
from compiler_models import make_model, mlp
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array

from support import require_tools
from teeter.codegen.budget import check_budget
from teeter.codegen.checking.reference import open_onnxruntime
from teeter.codegen.compiler import compile_model
from teeter.codegen.computation.interpret import Machine
from teeter.codegen.computation.memory import FLOAT, Buffer
from teeter.codegen.parity import check_parity
from teeter.common.native import build_program
from teeter.hil.checks.run_hil import run_hil
from teeter.training.policy.loading import load_policy

OBSERVATIONS = np.random.default_rng(0).normal(size=(1000, 13))
LIMITS = {"int16": 0.005, "int8": 0.05}


def quantised(model, precision="int16", observations=OBSERVATIONS, **options):
    return compile_model(model, precision=precision, calibration=observations, **options)


@pytest.mark.parametrize("activation", ["Relu", "Tanh", "Elu", "Softplus"])
@pytest.mark.parametrize(("precision", "error"), [("int16", 0.002), ("int8", 0.02)])
def test_the_error_against_float_is_small(activation, precision, error):
    check = check_parity(quantised(mlp([13, 37, 64, 4], activation), precision))
    assert check.passed, check
    assert 1e-5 < check.figures["worst_error"] < error


def test_a_tighter_tolerance_fails():
    assert not check_parity(quantised(mlp([13, 37, 4]), "int8"), tolerance=1e-4).passed


def test_a_normaliser_is_absorbed_clips_included():
    centre, spread = np.linspace(-500, 500, 13), np.geomspace(0.01, 100, 13)
    nodes = [
        make_node("Sub", ["centre", "obs"], ["centred"]),
        make_node("Div", ["centred", "spread"], ["scaled"]),
        make_node("Clip", ["scaled", "low", "high"], ["clipped"]),
        make_node("MatMul", ["clipped", "w"], ["action"]),
    ]
    constants = {"centre": centre, "spread": spread, "low": -1, "high": 2, "w": OBSERVATIONS[:13, :3]}
    model = make_model(nodes, {"obs": [1, 13]}, ["action"], {k: np.float32(v) for k, v in constants.items()})
    compiled = quantised(model, observations=centre + spread * OBSERVATIONS)
    assert not any("Div" in step.label for step in compiled.computation.steps)
    assert check_parity(compiled, tolerance=0.001).passed


def test_recurrent_and_branching_models():
    random = np.random.default_rng(0)
    nodes = [
        make_node("GRU", ["obs", "w", "r", "", "", "h_in"], ["", "h_out"], hidden_size=8),
        make_node("MatMul", ["h_out", "head"], ["scores"]),
        make_node("Softmax", ["scores"], ["chances"]),
        make_node("ArgMax", ["scores"], ["choice"], axis=-1),
    ]
    shapes = {"w": (1, 24, 13), "r": (1, 24, 8), "head": (8, 3)}
    constants = {name: np.float32(random.normal(0, 0.4, shape)) for name, shape in shapes.items()}
    model = make_model(
        nodes, {"obs": [1, 1, 13], "h_in": [1, 1, 8]}, ["chances", "choice", "h_out"], constants
    )
    check = check_parity(quantised(model, observations={"obs": OBSERVATIONS}))
    assert check.passed, check


def test_no_input_saturates_and_what_is_not_finite_gives_nan(act):
    weights = {"w": np.ones((13, 40), np.float32), "v": np.ones((40, 1), np.float32)}
    nodes = [make_node("MatMul", ["obs", "w"], ["h"]), make_node("MatMul", ["h", "v"], ["y"])]
    compiled = quantised(make_model(nodes, {"obs": [1, 13]}, ["y"], weights))
    sizes = np.outer([1, -1], [0, 1e-6, 0.5, 1, np.nextafter(2, 0, dtype=np.float32), 10, 1e4, 1e30]).ravel()
    outputs = act(compiled, np.outer(sizes, np.ones(13)))[:, 0]
    np.testing.assert_allclose(outputs, 13 * 40 * sizes, rtol=1e-3)
    assert np.isnan(act(compiled, [[0] * 12 + [value] for value in (np.nan, np.inf, -np.inf)])).all()


def error(act, compiled, rows, like=None):
    """The worst against onnxruntime, as a share of each element's larger range: on `rows` or on `like`."""
    session = open_onnxruntime(compiled.model)
    expected, usual = (
        np.vstack([session.run(None, {"obs": row[None]})[0] for row in np.float32(x)])
        for x in (rows, rows[:1] if like is None else like)
    )
    ranges = np.maximum(np.ptp(expected, axis=0), np.ptp(usual, axis=0))
    return (np.abs(act(compiled, rows) - expected) / ranges).max()


def reweighted(model, change):
    """`change` edits a dict of the model's weights."""
    arrays = {tensor.name: to_array(tensor).astype(np.float64) for tensor in model.graph.initializer}
    change(arrays)
    for tensor in model.graph.initializer:
        tensor.CopyFrom(from_array(np.float32(arrays[tensor.name]), tensor.name))
    return model


@pytest.mark.parametrize("activation", ["Relu", "Tanh", "Elu", "LeakyRelu"])
@pytest.mark.parametrize("precision", LIMITS)
def test_it_is_right_on_inputs_of_other_sizes_than_its_calibration(act, activation, precision):
    """The features have very different units; one is an air pressure, and one never moved."""
    centre, spread = np.array([101325, 0, 0, 0, -9.81, 0, 0, 3]), np.array([50, 1e-4, 1, 1e4, 0.1, 1, 1, 1])

    def fold_in_the_normaliser(arrays):
        arrays["w0"] /= spread
        arrays["b0"] -= arrays["w0"] @ centre

    model = reweighted(mlp([8, 64, 2], activation), fold_in_the_normaliser)
    calm, fresh = OBSERVATIONS[:700, :8] * ([1] * 7 + [0]), OBSERVATIONS[700:, :8]
    compiled = quantised(model, precision, centre + spread * calm)
    sizes = [1, 16, 1 / 100, *(1 + 15 * np.eye(8)), *([1000] if "Relu" in activation else [])]
    for size in sizes:
        rows, usual = centre + spread * fresh * size, centre + spread * fresh
        assert error(act, compiled, rows, usual) < LIMITS[precision], size


@pytest.mark.parametrize("activation", ["Relu", "Tanh"])
def test_without_biases_small_inputs_keep_their_accuracy(act, activation):
    model = reweighted(mlp([13, 32, 2], activation), lambda x: x.update(b0=x["b0"] * 0, b1=x["b1"] * 0))
    assert error(act, quantised(model), OBSERVATIONS[:200] / 1e4) < LIMITS["int16"]


@pytest.mark.parametrize(
    ("precision", "rows", "columns", "value"),
    [
        ("int16", 20, 3, 32767),
        ("int16", 150, 3, 65535),
        ("int8", 450, 3, -9999),
        ("int16", 600, 3, 65535),
        ("int8", 200, slice(None), 65535),
        ("int16", 300, 3, np.geomspace(3, 1e5, 300)),
    ],
)
def test_far_values_cost_the_other_rows_no_accuracy(act, precision, rows, columns, value):
    seen = OBSERVATIONS[:, :8].copy()
    seen[:rows, columns] = value
    compiled = quantised(mlp([8, 64, 2], "Relu"), precision, seen)
    assert error(act, compiled, OBSERVATIONS[:200, 5:]) < LIMITS[precision] / 4
    assert error(act, compiled, seen[::5]) < LIMITS[precision]


@pytest.mark.parametrize("noise", [0, 1e-7, 1e-3])
def test_a_robot_that_mostly_rests_is_judged_by_its_moves(noise):
    seen = OBSERVATIONS * np.where(np.arange(1000) < 700, noise, 1)[:, None]
    assert (check := check_parity(quantised(mlp([13, 16, 2], "Relu"), "int8", seen))).passed, check


def test_far_from_a_narrow_calibration_the_error_is_small_beside_the_move(act):
    seen = 5 + OBSERVATIONS[:, :8] / 100
    compiled = quantised(mlp([8, 64, 2], "Relu"), observations=seen)
    assert error(act, compiled, np.vstack([seen[:100], 16 * seen[:100]])) < LIMITS["int16"]


def small_terms_beside_large_outputs(arrays):
    arrays.update(w1=arrays["w1"] / 1000, b1=np.array([1.5, -1.5]))


def outputs_of_different_sizes(arrays):
    arrays.update(w1=arrays["w1"] * [[1e-5], [1e5]], b1=arrays["b1"] * [1e-5, 1e5])


def hidden_units_of_different_sizes(arrays):
    sizes = np.geomspace(1e-4, 1e4, 32)
    arrays.update(w0=arrays["w0"] * sizes[:, None], b0=arrays["b0"] * sizes, w1=arrays["w1"] / sizes)


def hidden_units_that_are_all_bias(arrays):
    arrays["w0"][:6] *= 1e-9
    arrays["w0"][6] = 0


def hidden_units_far_from_zero(arrays):
    arrays["b0"] *= 1e4


@pytest.mark.parametrize(
    "change",
    [
        small_terms_beside_large_outputs,
        outputs_of_different_sizes,
        hidden_units_of_different_sizes,
        hidden_units_that_are_all_bias,
        hidden_units_far_from_zero,
    ],
)
def test_lopsided_weights_cost_no_output_its_accuracy(act, change):
    compiled = quantised(reweighted(mlp([13, 32, 2], "Relu"), change), "int8")
    assert error(act, compiled, OBSERVATIONS[:200]) < 0.02
    assert not compiled.widened


@pytest.mark.parametrize(("precision", "gain"), [("int16", 300), ("int8", 10)])
def test_a_network_that_amplifies_rounding_gets_wider_layers(act, precision, gain):
    model = reweighted(mlp([13, 48, 48, 2]), lambda x: x.update(w0=x["w0"] * gain))
    plain, compiled = quantised(model, precision, tolerance=1), quantised(model, precision)
    assert (plain.widened, compiled.widened[0]) == ((), "Gemm 13x48")
    assert "Gemm 48x48" not in compiled.widened
    assert error(act, compiled, OBSERVATIONS * 16) < LIMITS[precision] < error(act, plain, OBSERVATIONS * 16)


def test_the_state_counts_towards_widening():
    nodes = [
        make_node("RNN", ["obs", "w", "r", "", "", "h_in"], ["", "h_out"], hidden_size=8),
        make_node("Neg", ["obs"], ["action"]),
    ]
    constants = {"w": np.float32(OBSERVATIONS[None, :8] * 100), "r": np.float32(np.eye(8)[None] / 2)}
    model = make_model(nodes, {"obs": [1, 1, 13], "h_in": [1, 1, 8]}, ["action", "h_out"], constants)
    assert quantised(model).widened == ("RNN 21x8",)


@pytest.mark.parametrize("activation", ["Exp", "Sin", "Softsign"])
def test_a_function_that_no_table_follows_stays_in_float(act, activation):
    compiled = quantised(mlp([13, 8, 2], activation), observations=OBSERVATIONS / 16)
    assert error(act, compiled, OBSERVATIONS[:200]) < LIMITS["int16"]


@pytest.mark.parametrize(("activation", "tolerance"), [("Relu", None), ("Elu", None), ("Tanh", 1e-9)])
def test_the_trial_in_numpy_gives_the_bits_of_the_c(act, activation, tolerance):
    compiled = quantised(mlp([13, 21, 9, 4], activation), tolerance=tolerance)
    rows = np.float32(OBSERVATIONS * np.geomspace(1e-6, 1e12, len(OBSERVATIONS))[:, None])
    machine = Machine(len(rows))
    machine.contents(Buffer(FLOAT, 13, "port", "in_obs"))[...] = rows.T
    for step in compiled.computation.steps:
        machine.run(step)
    np.testing.assert_array_equal(machine.read(step.target)[0].T, act(compiled, rows))


@pytest.mark.parametrize("inputs", [1, 13, 200, 3000])
@pytest.mark.parametrize(("precision", "tolerance"), [("int8", 1), ("int16", 1), ("int16", 1e-9)])
def test_the_worst_input_fits_in_a_sum(act, inputs, precision, tolerance):
    """Every input is just under a power of two, and has the sign of its weight."""
    signs = np.random.default_rng(0).choice([-1.0, 1.0], inputs)
    model = reweighted(mlp([inputs, 1]), lambda x: x.update(w0=signs[None], b0=np.array([0.5])))
    seen = np.random.default_rng(1).normal(size=(100, inputs))
    sizes = np.nextafter(np.float32(np.outer([1, -1], 2.0 ** np.arange(-12, 12)).ravel()), np.float32(0))
    outputs = act(quantised(model, precision, seen, tolerance=tolerance), np.outer(sizes, signs))[:, 0]
    np.testing.assert_allclose(outputs, inputs * sizes + 0.5, rtol=0.01, atol=0.01)


FUZZ = """
#include "actor.h"
int main(void) {
    float obs[13], action[4];
    uint32_t random = 1;
    for (int call = 0; call < 20000; call++) {
        for (int i = 0; i < 13; i++) {
            random = random * 1664525u + 1013904223u;
            obs[i] = call % 2 ? teeter_float((int32_t)random) : call >> (i + 1) & 1 ? 1e9f : -1e9f;
        }
        actor_forward(obs, action);
    }
    return 0;
}
"""


@pytest.mark.parametrize(
    ("precision", "activation", "tolerance"),
    [*product(["float32", "int16", "int8"], ["Relu", "Tanh"], [None]), ("int16", "Elu", 1e-9)],
)
def test_no_input_overflows_a_sum_or_reads_out_of_range(precision, activation, tolerance):
    """Every pattern of saturated signs, and random bits."""
    require_tools("gcc")
    compiled = quantised(
        mlp([13, 21, 9, 4], activation),
        precision,
        None if precision == "float32" else OBSERVATIONS,
        tolerance=tolerance,
    )
    flags = ["-O1", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover"]
    assert (
        subprocess.run([build_program({"actor.h": compiled.header, "main.c": FUZZ}, flags)]).returncode == 0
    )


def test_int16_brings_a_chip_without_an_fpu_within_budget():
    model = mlp([13, 64, 96, 4], "Relu")
    slow = check_budget(compile_model(model, target="esp32c3"), "esp32c3")
    assert not slow.passed
    assert "--precision int16" in slow.summary
    assert check_budget(quantised(model, target="esp32c3"), "esp32c3").passed


@pytest.mark.parametrize("precision", ["int16", "int8"])
def test_a_quantised_policy_balances_in_the_loop(precision):
    policy = load_policy(precision=precision)
    assert f"{precision}_t actor_weights" in policy.program.header
    report = run_hil(policy, "virtual")
    assert report["closed loop"].passed, report
