"""Stage 1: read a model and refuse one that is not valid ONNX."""

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from teeter.common.errors import InputError


def load_model(source: Path | onnx.ModelProto) -> onnx.ModelProto:
    try:
        model = source if isinstance(source, onnx.ModelProto) else onnx.load(source, format="protobuf")
        onnx.checker.check_model(model)
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror}") from error
    except (DecodeError, onnx.checker.ValidationError) as error:
        name = source if isinstance(source, Path) else "the model"
        raise InputError(f"{name} is not a valid ONNX model: {str(error).splitlines()[0]}") from error
    return model
