"""Seeded ONNX models for the compiler's benchmarks and tests."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import onnx
from onnx import helper, numpy_helper


def make_model(
    nodes: Sequence[onnx.NodeProto],
    inputs: Mapping[str, Sequence[int | str]],
    outputs: Sequence[str],
    constants: Mapping[str, np.ndarray] | None = None,
    opset: int = 18,
) -> onnx.ModelProto:
    """A model with float inputs. The outputs' types are inferred."""
    graph = helper.make_graph(
        nodes,
        "model",
        [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
            for name, shape in inputs.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in (constants or {}).items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)
    return onnx.shape_inference.infer_shapes(model)


def mlp(widths: Sequence[int], activation: str = "Tanh", seed: int = 0) -> onnx.ModelProto:
    """Gemm layers from "obs" to "action", as torch exports them."""
    random = np.random.default_rng(seed)
    nodes, constants, value = [], {}, "obs"
    for layer, (inputs, outputs) in enumerate(pairwise(widths)):
        if layer:
            nodes.append(helper.make_node(activation, [value], [value := f"hidden{layer}"]))
        constants[f"w{layer}"] = random.normal(0, inputs**-0.5, (outputs, inputs)).astype(np.float32)
        constants[f"b{layer}"] = random.normal(0, 0.2, outputs).astype(np.float32)
        result = "action" if layer == len(widths) - 2 else f"sum{layer}"
        nodes.append(helper.make_node("Gemm", [value, f"w{layer}", f"b{layer}"], [value := result], transB=1))
    return make_model(nodes, {"obs": [1, widths[0]]}, ["action"], constants)
