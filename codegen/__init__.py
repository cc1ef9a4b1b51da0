"""ONNX to C, with parity and budget checks."""
