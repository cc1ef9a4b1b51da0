"""`teeter compile`: what it writes, and what it refuses."""

import json

import numpy as np
import onnx
import pytest
from compiler_models import make_model, mlp
from onnx.helper import make_node

from teeter.cli import main
from teeter.codegen import api
from teeter.codegen.compiler import compile_model
from teeter.codegen.targets import TARGETS
from teeter.common.checks import Check
from teeter.common.errors import InputError
from teeter.training.policy import SHIPPED


@pytest.fixture
def compile_(tmp_path, capsys):
    """Run the command on a model, bytes or a path, over an existing actor.h."""
    out = tmp_path / "out é"
    out.mkdir()
    (out / "actor.h").write_text("old")

    def run(model, *options):
        if isinstance(model, onnx.ModelProto | bytes):
            content, model = model, tmp_path / "model.onnx"
            model.write_bytes(content if isinstance(content, bytes) else content.SerializeToString())
        with pytest.raises(SystemExit) as stop:
            main(["compile", str(model), "--out", str(out), *map(str, options)])
        return stop.value.code, capsys.readouterr(), {x.name: x.read_text() for x in out.iterdir()}

    return run


@pytest.mark.parametrize("target", TARGETS)
def test_each_target_reports_each_layer(compile_, target):
    status, printed, files = compile_(mlp([4, 16, 2]), "--target", target, "--json")
    report = json.loads(printed.out)
    assert status == 0
    assert [check["name"] for check in report["checks"]] == ["parity", "budget"][: 1 + (target != "host")]
    assert [layer["name"] for layer in report["layers"]] == ["Gemm 4x16", "Tanh 16", "Gemm 16x2"]
    assert all(layer["time_s"] > 0 and layer["ram_bytes"] > 0 for layer in report["layers"])
    assert "#define ACTOR_OBS_SIZE 4" in files["actor.h"]
    assert "actor_selftest(void)" in files["actor_selftest.h"]


@pytest.mark.parametrize(
    ("options", "status"),
    [("--budget 2", 1), ("--budget 0.02s", 0), ("--budget 100us --overhead 0", 0), ("--overhead 6ms", 1)],
)
def test_the_period_can_be_set(compile_, options, status):
    assert compile_(mlp([4, 16, 2]), *options.split())[0] == status


def test_a_header_that_fails_parity_is_not_written(compile_, monkeypatch):
    monkeypatch.setattr(api, "check_parity", lambda *_, **__: Check("parity", False, "", "computed"))
    status, _, files = compile_(mlp([4, 16, 2]))
    assert (status, files) == (1, {"actor.h": "old"})


def test_a_balancing_policy_is_calibrated_in_the_simulator(compile_):
    status, printed, files = compile_(
        SHIPPED, "--precision", "int16", "--target", "esp32c3", "--name", "walk"
    )
    assert status == 0, printed
    assert "int16_t walk_weights" in files["walk.h"]


def sampling():
    nodes = [make_node("RandomNormalLike", ["x"], ["noise"]), make_node("Add", ["x", "noise"], ["sampled"])]
    return make_model([*nodes, make_node("Tanh", ["x"], ["mean"])], {"x": [1, 2]}, ["sampled", "mean"])


def test_a_random_output_is_left_out_and_named(compile_):
    status, printed, _ = compile_(sampling())
    assert status == 0
    assert "Left out, because they sample at random: 'sampled'" in printed.out


def one_node(operator="Relu", shape=(1, 2), opset=18, **constants):
    return make_model(
        [make_node(operator, ["x", *constants], ["y"], "it")], {"x": shape}, ["y"], constants, opset
    )


def test_an_open_shape_can_be_given(compile_):
    assert (
        "ACTOR_OBS_SIZE 6" in compile_(one_node(shape=["n", "time", 2]), "--shape", "x=1,3,2")[2]["actor.h"]
    )


def test_omissions_that_onnxruntime_forgives_are_forgiven(compile_):
    model = mlp([4, 2])
    model.graph.ClearField("name")
    model.graph.output[0].ClearField("type")
    model.graph.input[0].type.tensor_type.ClearField("shape")
    assert "is not fixed" in compile_(model)[1].err
    assert compile_(model, "--shape", "obs=1,4")[0] == 0


def test_an_unused_input_needs_no_shape(compile_):
    model = mlp([4, 2])
    model.graph.input.append(onnx.helper.make_tensor_value_info("is_training", onnx.TensorProto.BOOL, None))
    status, printed, _ = compile_(model)
    assert status == 0, printed
    assert "not needed: 'is_training'" in printed.out


def external(location):
    model = mlp([4, 2])
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], location)
    model.graph.initializer[0].ClearField("raw_data")
    return model


def test_external_weights_load_from_any_working_directory(compile_, tmp_path, monkeypatch):
    (tmp_path / "weights.data").write_bytes(mlp([4, 2]).graph.initializer[0].raw_data)
    monkeypatch.chdir(tmp_path.parent)
    assert compile_(external("weights.data"))[2] == compile_(mlp([4, 2]))[2]


def edited(model, change):
    change(model)
    return model


def unsupported():
    nodes = [make_node("Det", ["x"], ["a"], "first"), make_node("NonZero", ["a"], ["y"], "second")]
    return make_model(nodes, {"x": [1, 2, 2]}, ["y"])


def huge_constant():
    nodes = [make_node("ConstantOfShape", ["shape"], ["zeros"]), make_node("Add", ["x", "zeros"], ["y"])]
    return make_model(nodes, {"x": [1]}, ["y"], {"shape": np.array([10**6, 10**6])})


def endless():
    nodes = [make_node("Expand", ["x", "shape"], ["0"])]
    nodes += [make_node("Sin", [str(index)], [str(index + 1)]) for index in range(1000)]
    return make_model(
        [*nodes, make_node("ReduceSum", ["1000"], ["y"])], {"x": [1]}, ["y"], {"shape": np.array([10**6])}
    )


REFUSALS = {
    "too much work": (endless(), "", "past the limit"),
    "truncated": (mlp([4, 16, 2]).SerializeToString()[:300], "", "not an ONNX model, or is cut short"),
    "text": (b"hello, world\n", "", "not an ONNX model"),
    "empty": (b"", "", "not an ONNX model"),
    "a zip under another name": (b"PK\x03\x04" + bytes(40), "", "not an ONNX model"),
    "missing": ("nowhere.onnx", "", "nowhere.onnx: no such file"),
    "folder": (".", "", "not a file"),
    "operators": (unsupported(), "", "Det (node 'first'), NonZero (node 'second')"),
    "open shape": (one_node(shape=["n", "time", 2]), "", "['n', 'time', 2] of input 'x' is not fixed"),
    "wrong shape": (one_node(), "--shape x=1,3", "declares [1, 2]"),
    "misfit": (
        edited(mlp([4, 2]), lambda m: m.graph.initializer[0].dims.reverse()),
        "",
        "cannot be multiplied",
    ),
    "random": (sampling(), "--output sampled", "samples at random; the deterministic outputs are 'mean'"),
    "unknown output": (mlp([4, 2]), "--output nope", "no output 'nope'; it has 'action'"),
    "missing weights": (external("gone.data"), "", "'gone.data', which is missing"),
    "escaping weights": (external("../weights.data"), "", "outside its folder"),
    "absolute weights": (external("/weights.data"), "", "outside its folder"),
    "many weights": (
        edited(mlp([4, 2]), lambda m: m.graph.initializer[0].dims.append(10**9)),
        "",
        "past the limit",
    ),
    "huge constant": (huge_constant(), "", "past the limit"),
    "huge tile": (one_node("Tile", repeats=np.array([10**6, 10**6])), "", "Tile node 'it'"),
    "huge input": (one_node(shape=[1, 10**10]), "", "past the limit"),
    "old opset": (one_node(opset=6), "", "opset 6"),
    "half floats": (make_model([make_node("Cast", ["x"], ["y"], to=10)], {"x": [1]}, ["y"]), "", "float16"),
    "name": (mlp([4, 2]), "--name a;b", "the name 'a;b'"),
    "budget": (mlp([4, 2]), "--budget soon", "is not a time"),
    "no calibration": (mlp([9, 2]), "--precision int8", "give --calibration FILE"),
    "stray statistics": (mlp([4, 2]), "--vecnormalize a.pkl", "goes with a stable-baselines3 .zip"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_bad_input_gets_one_line_and_changes_nothing(compile_, case):
    model, options, message = REFUSALS[case]
    status, printed, files = compile_(model, *options.split())
    assert (status, files) == (2, {"actor.h": "old"})
    assert message in printed.err
    assert printed.err.count("\n") == 1


def test_a_damaged_file_is_compiled_or_refused_but_never_crashes(tmp_path):
    random, whole = np.random.default_rng(0), np.frombuffer(mlp([2, 2, 2]).SerializeToString(), np.uint8)
    refused = 0
    for _ in range(500):
        damaged = whole.copy()
        damaged[random.integers(len(whole))] = random.integers(256)
        (tmp_path / "model.onnx").write_bytes(damaged.tobytes())
        try:
            compile_model(tmp_path / "model.onnx")
        except InputError:
            refused += 1
    assert 100 < refused < 500
