"""Read an ONNX model, simplify it, and answer questions about its graph."""
