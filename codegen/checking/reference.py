"""The model's own answers, in the records that the harness uses."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import onnx
import onnxruntime

from teeter.codegen.compiler import CompiledModel
from teeter.codegen.computation.ports import Port, record_type
from teeter.codegen.model.graphs import with_outputs
from teeter.common.errors import InputError


class Oracle(Protocol):
    """Whatever the C is held to."""

    name: str

    def run(self, inputs: np.ndarray) -> np.ndarray: ...


class Reference:
    """onnxruntime, or the onnx package's evaluator for a model that is too new for it."""

    def __init__(self, compiled: CompiledModel, inner: Sequence[Port] = ()) -> None:
        """`inner` are values inside the model, which follow its results in each record."""
        self._ports, self._results = compiled.ports, [*compiled.ports.results, *inner]
        model = with_outputs(compiled.simplified.model, (port.name for port in inner))
        self.name, self._session = open_session(model)

    def run(self, inputs: np.ndarray) -> np.ndarray:
        ports = self._ports
        given = {
            x.name: inputs[x.identifier].reshape(len(inputs), *x.shape).astype(x.dtype) for x in ports.inputs
        }
        blank = {x.name: np.zeros(x.shape, x.dtype) for x in [*ports.unused, *(x.input for x in ports.state)]}
        names, feeds, rows = [port.name for port in self._results], dict(blank), []
        for index in range(len(inputs)):
            if ports.state and inputs["restart"][index]:
                feeds |= blank
            feeds |= {name: values[index, ...] for name, values in given.items()}
            try:
                rows.append(self._session.run(names, feeds))
            except Exception as error:  # onnxruntime's errors share no other base
                raise InputError(f"{self.name} cannot run the model to check parity: {error}") from error
            for pair, value in zip(ports.state, rows[-1][len(ports.outputs) :], strict=False):
                feeds[pair.input.name] = value.reshape(pair.input.shape).astype(pair.input.dtype, copy=False)
        results = np.zeros(len(inputs), record_type(self._results))
        for port, values in zip(self._results, zip(*rows, strict=True), strict=True):
            results[port.identifier] = np.reshape(values, (len(inputs), -1))
        return results


def open_onnxruntime(model: onnx.ModelProto) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def open_session(model: onnx.ModelProto) -> tuple[str, Any]:
    try:
        session = open_onnxruntime(model)
    except Exception:  # a new opset, or an operator that it lacks for this type
        from onnx.reference import ReferenceEvaluator

        return "onnx.reference", ReferenceEvaluator(model)
    return "onnxruntime", session
