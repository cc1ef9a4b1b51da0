"""Parity on inputs that are not plain observations, and on models that could make it pass for nothing."""

import numpy as np
import pytest
from compiler_models import make_model, mlp
from onnx import TensorProto
from onnx.helper import make_node

from teeter.codegen.checking.samples import draw
from teeter.codegen.compiler import compile_model
from teeter.codegen.parity import check_parity
from teeter.common.errors import InputError


def normal(*shape):
    return np.random.default_rng(0).normal(0, 0.4, shape).astype(np.float32)


def drawn(compiled, identifier):
    return set(draw(compiled.computation, np.random.default_rng(0), 1000, 0.3, 3)[identifier].ravel())


def test_a_float_time_step_covers_its_table_and_stays_inside():
    """As motion-tracking policies look up their reference pose."""
    nodes = [
        make_node("Cast", ["time_step"], ["whole"], to=TensorProto.INT64),
        make_node("Min", ["whole", "last"], ["row"]),
        make_node("Gather", ["poses", "row"], ["pose"]),
        make_node("Add", ["pose", "obs"], ["action"]),
    ]
    constants = {"last": np.int64(29), "poses": normal(30, 3)}
    compiled = compile_model(make_model(nodes, {"obs": [1, 3], "time_step": [1]}, ["action"], constants))
    assert drawn(compiled, "in_time_step") == set(range(30))
    assert check_parity(compiled).passed


def test_a_sequence_length_stays_inside_the_sequence():
    nodes = [
        make_node("Cast", ["seq_lens"], ["lengths"], to=TensorProto.INT32),
        make_node("GRU", ["obs", "w", "r", "", "lengths"], ["action"], hidden_size=2),
    ]
    constants = {"w": normal(1, 6, 3), "r": normal(1, 6, 2)}
    compiled = compile_model(make_model(nodes, {"obs": [2, 1, 3], "seq_lens": [1]}, ["action"], constants))
    assert drawn(compiled, "in_seq_lens") == {0, 1, 2}
    assert check_parity(compiled).passed


def masked(bias, choose=False):
    """As ML-Agents masks its logits."""
    nodes = [
        make_node("Gemm", ["obs", "w", "b"], ["logits"]),
        make_node("Mul", ["logits", "action_masks"], ["allowed"]),
        make_node("Sub", ["one", "action_masks"], ["blocked"]),
        make_node("Mul", ["blocked", "huge"], ["penalty"]),
        make_node("Sub", ["allowed", "penalty"], ["scores"]),
        make_node("Softmax", ["scores"], ["chances"]),
        make_node("ArgMax", ["chances"], ["choice"], axis=1),
    ]
    constants = {"w": normal(4, 3), "b": normal(3) + bias, "one": np.float32(1), "huge": np.float32(1e8)}
    inputs = {"obs": [1, 4], "action_masks": [1, 3]}
    return compile_model(make_model(nodes, inputs, ["choice" if choose else "scores"], constants))


def test_a_mask_is_tried_on_and_off():
    compiled = masked(0, choose=True)
    assert drawn(compiled, "in_action_masks") == {0, 1}
    assert check_parity(compiled).passed


def test_masked_logits_hide_no_error_in_the_others():
    compiled = masked(0)
    assert check_parity(compiled).passed
    assert not check_parity(compiled, masked(0.001).header).passed


def test_a_model_that_gives_only_nan_fails():
    check = check_parity(masked(np.nan))
    assert not check.passed
    assert "'scores'[0] is NaN on every input" in check.summary


def test_a_calibration_of_one_repeated_row_is_refused():
    with pytest.raises(InputError, match="all the same"):
        compile_model(mlp([4, 2]), precision="int16", calibration=np.zeros((200, 4)))
