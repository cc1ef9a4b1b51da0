"""onnxruntime's answers, in the records that the harness uses."""

import numpy as np
import onnxruntime

from teeter.codegen.compiler import CompiledModel
from teeter.codegen.harness import record_type
from teeter.common.errors import InputError


class Reference:
    def __init__(self, compiled: CompiledModel) -> None:
        self._interface = compiled.interface
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(
                compiled.model.SerializeToString(), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # onnxruntime's errors share no other base
            raise InputError(
                f"onnxruntime cannot run the model, so parity cannot be checked: {error}"
            ) from error

    def run(self, inputs: np.ndarray) -> np.ndarray:
        ports = self._interface
        feeds = {
            x.name: inputs[x.identifier].reshape(len(inputs), *x.shape).astype(x.dtype) for x in ports.inputs
        }
        names = [port.name for port in ports.outputs]
        results = [
            self._session.run(names, {k: v[i, ...] for k, v in feeds.items()}) for i in range(len(inputs))
        ]
        outputs = np.zeros(len(inputs), record_type(ports.outputs))
        for port, values in zip(ports.outputs, zip(*results, strict=True), strict=True):
            outputs[port.identifier] = np.reshape(values, (len(inputs), -1))
        return outputs
