"""Stage 2: cut a model down to what the chosen outputs need."""

from collections.abc import Sequence

import onnx
import onnx.utils

from teeter.common.errors import InputError


def simplify(model: onnx.ModelProto, outputs: Sequence[str] | None) -> onnx.ModelProto:
    available = [output.name for output in model.graph.output]
    if unknown := [name for name in outputs or () if name not in available]:
        raise InputError(f"the model has no output {unknown[0]!r}; it has {', '.join(map(repr, available))}")
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [value.name for value in model.graph.input if value.name not in weights]
    return onnx.utils.Extractor(model).extract_model(inputs, list(dict.fromkeys(outputs or available)))
