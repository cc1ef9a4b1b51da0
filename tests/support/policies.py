"""Small policies and recipes for tests."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from teeter.training.interface import to_metadata, tutorial_interface
from teeter.training.robot import load_robot

# Too short to learn much, and with gates that let it through.
TINY_RECIPE = """
[learner]
robots = 32
rollout_steps = 16
minibatch = 256
evaluate_every = 6_000

[[phases]]
name = "first"
steps = 6_000
worlds = "usual"
widen_to = { worlds = "hard" }
gate = { upright = 0 }

[[phases]]
name = "second"
steps = 12_000
gate = { upright = 0 }
"""


def linear_actor(weights, described=True):
    """One of a tutorial actor's size has that interface as its metadata, unless `described` is false."""
    outputs, inputs = weights.shape
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["observation", "weights"], ["action"])],
        "linear",
        [helper.make_tensor_value_info("observation", TensorProto.FLOAT, ["batch", inputs])],
        [helper.make_tensor_value_info("action", TensorProto.FLOAT, ["batch", outputs])],
        [numpy_helper.from_array(weights.T.astype(np.float32), "weights")],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 18)])
    if described and weights.shape in ((2, 4), (2, 6)):
        helper.set_model_props(model, to_metadata(tutorial_interface(load_robot(), inputs), load_robot()))
    return model
