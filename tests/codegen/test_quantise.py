"""int16 and int8."""

import subprocess

import numpy as np
import pytest
from compiler_models import make_model, mlp
from onnx.helper import make_node

from support import require_tools
from teeter.codegen.budget import check_budget
from teeter.codegen.compiler import compile_model
from teeter.codegen.parity import check_parity
from teeter.codegen.quantise.files import read_observations
from teeter.common.errors import InputError
from teeter.common.native import build_program
from teeter.hil.api import run_hil
from teeter.training.policy import load_policy

OBSERVATIONS = np.random.default_rng(0).normal(size=(1000, 13))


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
    assert not any("Div" in step.label for step in compiled.program.steps)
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


@pytest.mark.parametrize("precision", ["float32", "int16", "int8"])
@pytest.mark.parametrize("activation", ["Relu", "Tanh"])
def test_no_input_overflows_a_sum_or_reads_out_of_range(precision, activation):
    """Every pattern of saturated signs, and random bits."""
    require_tools("gcc")
    compiled = quantised(
        mlp([13, 21, 9, 4], activation), precision, None if precision == "float32" else OBSERVATIONS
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


@pytest.mark.parametrize(
    ("observations", "message"),
    [
        (None, "calibration observations are needed"),
        (OBSERVATIONS[:, :12], r"\[1000, 12\].*rows of 13"),
        (OBSERVATIONS[:5], "5 rows"),
        (np.vstack([OBSERVATIONS, [np.nan] * 13]), "observation 1001 .* not finite"),
        ({"other": OBSERVATIONS}, "no array for input 'obs'"),
    ],
)
def test_unusable_observations_are_refused(observations, message):
    with pytest.raises(InputError, match=message):
        quantised(mlp([13, 4]), observations=observations)


def test_observations_are_read_from_each_kind_of_file(tmp_path):
    np.save(tmp_path / "a.npy", OBSERVATIONS)
    np.savez(tmp_path / "a.npz", anything=OBSERVATIONS)
    np.savetxt(tmp_path / "a.csv", OBSERVATIONS, delimiter=",")
    heading = {"header": "Run 3\npitch,rate", "comments": "", "encoding": "utf-8-sig"}
    np.savetxt(tmp_path / "b.CSV", OBSERVATIONS, delimiter=", ", newline="\r\n", **heading)
    np.savetxt(tmp_path / "tabs.csv", OBSERVATIONS, delimiter=",\t", newline="\t\n")
    names = [str(column) for column in range(OBSERVATIONS.shape[1] + 1)]
    ends = {"header": ", ".join(["Run,3\n1", *names[2:]]), "footer": "# by logger v2; done", "comments": ""}
    np.savetxt(tmp_path / "numbered.csv", OBSERVATIONS, delimiter=",", **ends)
    indexed = np.column_stack([np.arange(len(OBSERVATIONS)), OBSERVATIONS])
    np.savetxt(
        tmp_path / "pandas.csv", indexed, delimiter=",", header=",".join(["", *names[:-1]]), comments=""
    )
    european = (tmp_path / "a.csv").read_text().replace(",", ";").replace(".", ",")
    (tmp_path / "c.csv").write_text(f"Essai n° 3\n{european}", encoding="utf-16")
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_observations(path), OBSERVATIONS)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "1,5\n3,x\n", "line 2: column 2 is 'x', not a plain number"),
        ("a.csv", "1,5\n3\n", "line 2: 1 values"),
        ("a.csv", "1 2\n", "commas"),
        ("a.csv", "1.5;2\n1,500;2\n", "one decimal mark"),
        ("a.csv", "1,5\n#DIV/0!,2\n", "line 2"),
        ("a.csv", "1,5\nnan,2\n", "line 2: a value is missing"),
        ("a.npy", "text", "not a NumPy file"),
        ("a.pkl", "", "must be a .npy"),
    ],
)
def test_a_bad_file_is_refused(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_observations(tmp_path / name)
