"""How each ONNX operator becomes steps. Importing this package's modules fills `OPERATORS`."""

import importlib
import pkgutil

from teeter.codegen.operators.registry import OPERATORS, Node

__all__ = ["OPERATORS", "Node"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
