"""Stage 3: walk the graph, folding what is constant and turning the rest into steps."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from teeter.codegen.builder import Builder, Tensor, Unsupported, Value, stored
from teeter.codegen.interface import Interface, Port, identifiers
from teeter.codegen.memory import Buffer
from teeter.codegen.operators import OPERATORS, Node
from teeter.codegen.program import Step
from teeter.common.errors import InputError


@dataclass(frozen=True)
class Program:
    interface: Interface
    steps: list[Step]


def lower(model: onnx.ModelProto) -> Program:
    graph = model.graph
    walk = _Walk(model)
    names = identifiers("in", [value.name for value in graph.input])
    inputs = [_input_port(value, name) for value, name in zip(graph.input, names, strict=True)]
    for port in inputs:
        walk.values[port.name] = stored(_port_buffer(port).view(port.shape), port.dtype)
    walk.run(graph)
    outputs = []
    for value, name in zip(
        graph.output, identifiers("out", [value.name for value in graph.output]), strict=True
    ):
        result = walk.values[value.name]
        outputs.append(Port(value.name, name, result.shape, result.dtype))
        walk.deliver(result, _port_buffer(outputs[-1]))
    return Program(Interface(inputs, outputs), walk.build.steps)


def _port_buffer(port: Port) -> Buffer:
    return Buffer(port.type, port.size, "port", port.identifier)


def _input_port(value: onnx.ValueInfoProto, identifier: str) -> Port:
    tensor = value.type.tensor_type
    sizes = [dimension.dim_value for dimension in tensor.shape.dim]
    if any(size < 1 for size in sizes[1:]):
        raise InputError(f"the shape of input {value.name!r} is not fixed")
    dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    if dtype != np.float32:
        raise InputError(f"input {value.name!r} is {dtype}, not float32")
    return Port(value.name, identifier, tuple(max(size, 1) for size in sizes), dtype)


class _Walk:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.build = Builder()
        self.values: dict[str, Value] = {}
        self.opsets = {opset.domain: opset.version for opset in model.opset_import}

    def run(self, graph: onnx.GraphProto) -> None:
        self.values |= {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        readers = Counter(name for node in graph.node for name in set(node.input))
        readers.update(value.name for value in graph.output)
        for node in graph.node:
            try:
                results = self._lower(node)
            except (Unsupported, ValueError) as error:
                name = node.name or node.output[0]
                raise InputError(f"cannot compile {node.op_type} node {name!r}: {error}") from error
            for name, result in zip(node.output, results, strict=False):
                if isinstance(result, Tensor) and readers[name] > 1:
                    self.build.view(result)
                    result.producer = None
                self.values[name] = result

    def deliver(self, result: Value, port: Buffer) -> None:
        """Have the step that makes `result` write straight to the port, or else copy it there."""
        self.build.operator = "copy"
        if isinstance(result, Tensor) and result.element.op == "load":
            view = self.build.view(result)
            if view.buffer.role == "scratch" and view.buffer.size == port.size and view.contiguous:
                view.buffer.role, view.buffer.name = port.role, port.name
                return
        self.build.write(port.view(result.shape), result)

    def _lower(self, node: onnx.NodeProto) -> list[Value]:
        inputs = [self.values[name] if name else None for name in node.input]
        if not any(isinstance(value, Tensor) for value in inputs):
            return self._fold(node)
        if node.domain or node.op_type not in OPERATORS:
            raise Unsupported("this operator is not supported")
        schema = onnx.defs.get_schema(node.op_type, self.opsets[""])
        defaults = [entry.default_value for entry in schema.attributes.values() if entry.default_value.name]
        attributes = {attribute.name: _attribute(attribute) for attribute in [*defaults, *node.attribute]}
        self.build.operator = node.op_type
        results = OPERATORS[node.op_type](
            Node(self.build, schema.since_version, attributes, node.output), *inputs
        )
        return [results] if isinstance(results, Tensor | np.ndarray) else list(results)

    def _fold(self, node: onnx.NodeProto) -> list[Value]:
        from onnx.reference import ReferenceEvaluator  # slow to start, and most policies need none

        feeds = {name: self.values[name] for name in node.input if name}
        return [
            np.asarray(result) for result in ReferenceEvaluator(node, opsets=self.opsets).run(None, feeds)
        ]


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    return value.decode() if isinstance(value, bytes) else value
