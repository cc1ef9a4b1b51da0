"""Parity fails for headers that are wrong in ways that are easy to miss, and passes what is only rounding."""

import re

import numpy as np
import onnx.parser
import pytest
from compiler_models import make_model, mlp
from onnx import numpy_helper
from onnx.helper import make_node

from support import reference_file
from teeter.codegen.compiler import compile_model
from teeter.codegen.parity import check_parity

ROWS = np.random.default_rng(0).normal(size=(2000, 2))


def compiled(body, constants, precision="float32", calibration=ROWS, outputs=None):
    """A model from two floats `x` to `y`."""
    kind = "int64" if re.search(r"y = Arg", body) else "float"
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 18]> graph (float[1, 2] x) => ({kind}[?, ?] y) {{ {body} }}'
    )
    model.graph.initializer.extend(numpy_helper.from_array(np.float32(v), k) for k, v in constants.items())
    calibration = None if precision == "float32" else calibration
    return compile_model(model, precision=precision, calibration=calibration, outputs=outputs)


def caught(body, constants, changes, hide_scores=False, **options):
    """The right header passes and that of a changed model fails. Returns what is said of it."""
    right = compiled(body, constants, **options)
    assert (check := check_parity(right)).passed, check
    header = compiled(body, constants | changes, **options).header
    if hide_scores:
        header = re.sub(r"    ACTOR_SHOW_SCORES\(.*\n", "", header)
    check = check_parity(right, header)
    assert not check.passed, check
    assert "does not build" not in check.summary
    return check.summary


LINEAR = "y = Gemm(x, w, b)"
CHOICE = "s = Gemm(x, w, b)  y = ArgMax<axis = 1>(s)"
SWITCH = "on = Greater(s, limit)  y = Cast<to = 1>(on)"


@pytest.mark.parametrize(
    ("precision", "w", "b", "wrong"),
    [
        ("int8", [[0.01, 0], [0, 0.01]], [1.5, -1.5], [[0, 0], [0, 0]]),
        ("int16", [[100, 0], [0, 0.01]], [0, 0], [[100, 0], [0, 0]]),
        ("float32", [[1000, 0], [0, 0.001]], [0, 0], [[1000, 0], [0, 0]]),
        ("float32", [[1, 0], [0, 1e-5]], [0, 1e4], [[1, 0], [0, 0]]),
    ],
)
def test_each_element_has_its_own_scale(precision, w, b, wrong):
    assert "'y'[" in caught(LINEAR, {"w": w, "b": b}, {"w": wrong}, precision=precision)


def test_a_glitch_in_the_calibration_widens_no_scale():
    rows = ROWS.copy()
    rows[700, 0] = 32767
    caught(LINEAR, {"w": np.eye(2), "b": [0, 0]}, {"b": [0.1, 0]}, precision="int16", calibration=rows)


@pytest.mark.parametrize(("count", "columns"), [(40, 1), (900, 1), (1100, 1), (300, [0, 1])])
def test_a_sentinel_in_many_rows_hides_no_error_in_the_others(count, columns):
    rows = ROWS.copy()
    rows[:count, columns] = 65535
    constants, wrong = {"w": [[1, 1], [1, -1]], "b": [0, 0]}, {"b": [0, 0.1]}
    summary = caught(LINEAR, constants, wrong, precision="int16", calibration=rows)
    assert "'x'[1]" in summary.partition("without the calibration's far values")[2]


def test_an_integer_header_that_saturates_past_its_calibration_fails():
    body, constants = "c = Clip(x, low, high)  y = MatMul(c, w)", {"low": -1e6, "high": 1e6, "w": np.eye(2)}
    assert "16 times the size" in caught(body, constants, {"high": 25}, precision="int16").split(";")[-1]


def test_scores_are_compared_even_where_every_choice_is_the_same():
    body = "d = Sub(x, mean)  s = MatMul(d, w)  y = ArgMax<axis = 1>(s)"
    summary = caught(body, {"mean": [101325, 0], "w": [[0, 1], [0, 0]]}, {"w": [[0, 0.5], [0, 0]]})
    assert "the score 's'[1]" in summary


@pytest.mark.parametrize(("weight", "hide_scores"), [(0.5, False), (1.0001, True)])
def test_a_choice_is_tried_where_it_changes(weight, hide_scores):
    constants = {"w": [[0, 1], [0, 0]], "b": [0, -101325]}
    summary = caught(CHOICE, constants, {"w": [[0, weight], [0, 0]]}, hide_scores)
    assert ("does not show the scores" in summary) == hide_scores


@pytest.mark.parametrize(
    ("body", "limit", "wrong"),
    [
        (f"s = Identity(x)  {SWITCH}", 5e4, 5.001e4),
        (f"s = Mul(x, x)  {SWITCH}", 1e10, 1.001e10),
        (f"s = Tanh(x)  {SWITCH}", 0.5, 0.50002),
        ("y = Min(x, limit)", 2e5, 2.01e5),
    ],
)
def test_a_threshold_is_found_wherever_it_is(body, limit, wrong):
    caught(body, {"limit": limit}, {"limit": wrong})


def test_a_normaliser_that_is_folded_into_a_layer_is_found():
    """Around zero, and at any spread that normal samples reach, both units are saturated."""
    constants = {"w": [[0.02, 0.01], [1, -2]], "b": [-2026.5, -1013.25], "v": [[1], [1]]}
    caught("s = Gemm(x, w, b)  h = Tanh(s)  y = MatMul(h, v)", constants, {"w": [[0.02, 0.01], [1.02, -2]]})


@pytest.mark.parametrize("hide_scores", [False, True])
def test_an_integer_header_that_never_picks_a_rare_action_fails(hide_scores):
    """The third action wins by very little, where the others nearly tie: on 3.5% of the inputs."""
    constants = {"w": [[1, -1, 0], [0, 0, 0]], "b": [0, 0, 0.044]}
    summary = caught(CHOICE, constants, {"b": [0, 0, -0.01]}, hide_scores, precision="int8")
    assert "'y'[0] is 2 in onnxruntime" in summary


@pytest.mark.parametrize("step", ["Floor", "Round", "Sign"])
def test_a_tie_that_rounding_tips_is_no_fault(step):
    constants = {"w": [[0.37, 1.3], [2.1, -0.7]], "b": [0.1, 0.2], "k": 3}
    body = f"s = Gemm(x, w, b)  t = Tanh(s)  u = Mul(t, k)  y = {step}(u)"
    caught(body, constants, {"b": [0.1, 0.201]})


def test_the_rounding_of_a_folded_normaliser_is_no_fault():
    model = mlp([2, 32, 4])
    weights, bias = (numpy_helper.to_array(tensor) for tensor in model.graph.initializer[:2])
    folded = weights / 25, bias - weights.sum(axis=1) * 101325 / 25
    for tensor, values in zip(model.graph.initializer, folded, strict=False):
        tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    assert (check := check_parity(compile_model(model))).passed, check


def test_the_c_may_be_as_far_from_float64_as_onnxruntime_is():
    """Trained weights are larger than initial ones, so on large inputs the sums' rounding shows."""
    model = mlp([6, 400, 300, 6], "Relu")
    for tensor in model.graph.initializer:
        tensor.CopyFrom(numpy_helper.from_array(3 * numpy_helper.to_array(tensor), tensor.name))
    model.graph.node[-1].output[0] = "raw"
    model.graph.node.append(onnx.helper.make_node("Tanh", ["raw"], ["action"]))
    actor = compile_model(model)
    check = check_parity(actor)
    assert check.passed, check
    assert check.figures["worst_error"] <= check.figures["tolerance"] < check.figures["worst_unstable_error"]
    assert f"on {check.figures['unstable_inputs']:,} of them" in check.summary
    assert f"onnxruntime is itself up to {check.figures['reference_error']:.1e} from float64" in check.summary
    assert not check_parity(actor, tolerance=1e-9).passed
    assert not check_parity(actor, actor.header.replace("s0 = w[0]", "s0 = w[0] + 1e-4f")).passed


CLIPPED = "c = Clip(n, low, high)  y = MatMul(c, w)"
DEFECTS = {
    "divides by zero: 'k'[1] is a zero divisor": (f"n = Div(x, k)  {CLIPPED}", [1, 0]),
    "divides by zero: 'root'[1]": (f"root = Sqrt(k)  n = Div(x, root)  {CLIPPED}", [1, 0]),
    "of 'k', a zero divisor": (f"gain = Reciprocal(k)  n = Mul(x, gain)  {CLIPPED}", [1, 0]),
    "'root'[0], which is nan: Sqrt node": (f"root = Sqrt(k)  n = Div(x, root)  {CLIPPED}", [-1, 1]),
    "'log'[1], which is -inf: Log node": (f"log = Log(k)  n = Sub(x, log)  {CLIPPED}", [1, 0]),
    "'k'[3], which is inf": (f"n = MatMul(x, k)  {CLIPPED}", [[1, 2], [3, np.inf]]),
    "'k'[0], which is nan": ("s = Add(x, k)  y = ArgMax<axis = 1>(s)", [np.nan, 0]),
    "Log node 'n' gives NaN or infinity": (f"s = MatMul(x, w)  n = Log(s)  {CLIPPED}", 0),
    "Sqrt node 'n' gives NaN or infinity": (f"s = Sub(x, k)  n = Sqrt(s)  {CLIPPED}", [0, 5]),
    "'y'[0] is infinite on": ("s = MatMul(x, k)  y = Exp(s)", [[200, 0], [0, 1]]),
    "no output depends on an input": ("y = Neg(w)", 0),
}


@pytest.mark.parametrize("message", DEFECTS)
def test_a_fault_of_the_model_itself_is_named(message):
    body, k = DEFECTS[message]
    check = check_parity(compiled(body, {"k": k, "low": -1, "high": 1, "w": np.ones((2, 2))}))
    assert not check.passed
    assert message in check.summary


@pytest.mark.parametrize(
    "body",
    [
        "n = Div(x, k)  moves = Greater(k, zero)  y = Where(moves, n, zero)",
        "y = Clip(x, zero, infinity)",
        "s = Add(x, mask)  y = Softmax(s)",
    ],
)
def test_a_zero_or_infinity_that_does_no_harm_passes(body):
    constants = {"k": [2, 0], "zero": 0, "infinity": np.inf, "mask": [0, -np.inf]}
    assert (check := check_parity(compiled(body, constants, outputs=["y"]))).passed, check


@pytest.mark.parametrize(
    ("step", "bounds"),
    [
        ("n = Log(x)", "0 to inf"),
        ("n = Pow(x, half)", "0 to inf"),
        ("m = Add(x, half)  n = Log(m)", "-0.5 to inf"),
        ("m = Neg(x)  n = Sqrt(m)", "-inf to 0"),
        ("m = Mul(x, half)  n = Asin(m)", "-2 to 2"),
    ],
)
def test_a_sensor_that_goes_into_a_logarithm_or_root_is_tried_where_that_has_a_value(step, bounds):
    body = f"{step}  s = MatMul(n, w)  y = Tanh(s)"
    summary = caught(body, {"half": 0.5, "w": [[1, 2], [3, 4]]}, {"w": [[1, 2], [3, 4.01]]})
    assert f"give NaN outside 'x'[0] from {bounds}, 'x'[1] from {bounds}" in summary


@pytest.mark.parametrize("step", ["Log", "Sqrt"])
def test_the_scaling_inside_a_logarithm_or_root_is_not_taken_for_a_normaliser(step):
    """Inputs of the size that it suggests would all be clipped."""
    body = f"c = Clip(x, low)  n = {step}(c)  m = Abs(n)  y = Min(m, high)"
    caught(body, {"low": 0.001, "high": 8}, {"high": 8.1})
    caught(f"c = Clip(x, low)  n = {step}(c)  y = Mul(n, k)", {"low": 1, "k": 1}, {"k": 1.001})


def test_a_root_that_the_model_guards_is_tried_on_both_sides():
    body = "n = Sqrt(x)  m = Mul(x, x)  d = Max(m, k)  above = Greater(x, zero)  y = Where(above, n, d)"
    assert "NaN" not in caught(body, {"zero": 0, "k": [1, 1]}, {"k": [1, 1.01]})


def test_the_rounding_of_a_float_step_is_no_fault_of_an_integer_actor():
    """The likeliest action's log-probability moves by only a few of float32's steps."""
    constants = {"w": [[0.3, -0.2], [0.1, 0.2]], "b": [13, 0]}
    caught("s = Gemm(x, w, b)  y = LogSoftmax(s)", constants, {"b": [13.1, 0]}, precision="int16")


def test_a_critic_alone_passes_only_when_it_is_asked_for():
    model = mlp([3, 1])
    model.graph.node[-1].output[0] = model.graph.output[0].name = "value"
    check = check_parity(compile_model(model))
    assert not check.passed
    assert "critic" in check.summary
    assert check_parity(compile_model(model, outputs=["value"])).passed


@pytest.mark.parametrize(
    "name",
    ["baseline", "log_prob", "log_probs", "logp", "entropy", "std", "log_std", "action_log_prob", "neglogp"],
)
def test_a_statistic_alone_is_no_action(name):
    model = mlp([3, 1])
    model.graph.node[-1].output[0] = model.graph.output[0].name = name
    check = check_parity(compile_model(model))
    assert not check.passed
    assert "no action" in check.summary


def test_zero_weights_pass_only_when_they_are_asked_for():
    constants = {"w": np.zeros((2, 2)), "b": [1, 2]}
    assert not check_parity(compiled(LINEAR, constants)).passed
    assert check_parity(compiled(LINEAR, constants, outputs=["y"])).passed


@pytest.mark.parametrize(
    "nodes",
    [
        [make_node("ArgMax", ["x"], ["action"], axis=0), make_node("Neg", ["x"], ["value"])],
        [make_node("Mul", ["x", "zero"], ["action"]), make_node("Neg", ["x"], ["value"])],
        [make_node("Mul", ["x", "zero"], ["action"]), make_node("Neg", ["x"], ["aux"])],
    ],
    ids=["a choice along the batch", "zero weights", "beside another output"],
)
def test_an_action_that_never_moves_does_not_pass_beside_a_critic(nodes):
    model = make_model(
        nodes, {"x": [1, 2]}, [node.output[0] for node in nodes], {"zero": np.zeros(2, np.float32)}
    )
    check = check_parity(compile_model(model))
    assert not check.passed and "no action" in check.summary


def test_a_header_from_the_first_release_passes():
    header = reference_file("released/0.1.0/run/actor.h").read_text(encoding="utf-8")
    assert check_parity(compile_model(reference_file("released/0.1.0/run/actor.onnx")), header).passed
