"""How each ONNX operator becomes steps. Importing the modules fills `OPERATORS`."""

from teeter.codegen.operators import arithmetic, linear, movement
from teeter.codegen.operators.registry import OPERATORS, Node

__all__ = ["OPERATORS", "Node", "arithmetic", "linear", "movement"]
