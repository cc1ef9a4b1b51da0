"""The actor as ONNX, with its normalisation and clipping inside the graph."""

from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from teeter.codegen.checking.reference import open_onnxruntime
from teeter.common.checks import Check
from teeter.training.learner.networks import INPUT_LIMIT
from teeter.training.learner.ppo import BalancePPO
from teeter.training.policy.actor_model import actor_model

TOLERANCE = 1e-5
SAMPLES = 10_000


@torch.no_grad()
def export_actor(learner: BalancePPO) -> onnx.ModelProto:
    actor, task = learner.policy.actor, learner.task
    nodes: list[onnx.NodeProto] = []
    constants: list[onnx.TensorProto] = []

    def add(operator: str, *operands: torch.Tensor | float, **attributes: Any) -> None:
        name = f"{operator.lower()}_{len(nodes)}"
        names = [f"{name}_constant_{index}" for index in range(len(operands))]
        for constant, operand in zip(names, operands, strict=True):
            constants.append(numpy_helper.from_array(torch.as_tensor(operand).numpy(), constant))
        source = nodes[-1].output[0] if nodes else "observation"
        nodes.append(helper.make_node(operator, [source, *names], [name], name, **attributes))

    add("Mul", actor.inverse_scale)
    add("Clip", -INPUT_LIMIT, INPUT_LIMIT)
    *hidden, last = actor.dense()
    for layer in hidden:
        add("Gemm", *layer, transB=1)
        add("Relu")
    add("Gemm", *last, transB=1)
    add("Clip", -1.0, 1.0)
    nodes[-1].output[0] = "action"

    return actor_model(nodes, constants, task.interface, task.robot)


def check_export(learner: BalancePPO, model: onnx.ModelProto) -> Check:
    """Against `predict(deterministic=True)`, from near zero to well past every clip."""
    rng, task = np.random.default_rng(0), learner.task
    scales = [feature.scale for feature in task.features]
    sizes = np.outer(np.geomspace(0.01, 4 * INPUT_LIMIT, SAMPLES), scales)
    observations = (sizes * rng.standard_normal(sizes.shape)).astype(np.float32)
    expected, _ = learner.predict(observations, deterministic=True)
    (actions,) = open_onnxruntime(model).run(None, {"observation": observations[:, : task.signals]})
    error = float(np.abs(actions - expected).max())
    summary = (
        f"ONNX differs from predict() by at most {error:.1e} on {SAMPLES:,} inputs (limit {TOLERANCE:g})"
    )
    return Check("export", error <= TOLERANCE, summary, "computed", {"worst_error": error})
