"""The table of operators, and what each lowering is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from teeter.codegen.computation.builder import Builder, TensorList, Value
from teeter.codegen.limits import Unsupported


@dataclass(frozen=True)
class Node:
    """`node[name]` is an attribute, or the default that the model's opset gives it, or None."""

    build: Builder
    version: int  # the opset in which this form of the operator began
    attributes: dict[str, Any]
    outputs: Sequence[str]

    def __getitem__(self, name: str) -> Any:
        return self.attributes.get(name)

    def setting(self, name: str, value: Value | None, default: Any = None) -> Any:
        """A constant input as Python numbers, or the attribute that older opsets have in its place."""
        if value is not None:
            return constant(value, name).tolist()
        return self.attributes.get(name, default)


def constant(value: Value, name: str) -> np.ndarray:
    if not isinstance(value, np.ndarray):
        raise Unsupported(f"its input '{name}' must be a constant")
    return value


# Called with the node and then its inputs, None for those left out.
Lowering = Callable[..., Value | TensorList | Sequence[Value]]
OPERATORS: dict[str, Lowering] = {}
_L = TypeVar("_L", bound=Lowering)


def operator(*names: str) -> Callable[[_L], _L]:
    def register(lowering: _L) -> _L:
        OPERATORS.update(dict.fromkeys(names, lowering))
        return lowering

    return register
