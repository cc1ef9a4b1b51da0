"""What the generated entry point takes and gives."""

import math
import re
from dataclasses import dataclass

import numpy as np

from teeter.codegen.builder import c_type
from teeter.codegen.memory import Shape


@dataclass(frozen=True)
class Port:
    name: str  # in the model
    identifier: str  # in C
    shape: Shape
    dtype: np.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def type(self) -> str:
        return c_type(self.dtype)


@dataclass(frozen=True)
class Interface:
    inputs: list[Port]
    outputs: list[Port]

    @property
    def simple(self) -> bool:
        """Whether the entry point is `forward(const float *obs, float *action)`."""
        ports = [*self.inputs, *self.outputs]
        return len(self.inputs) == len(self.outputs) == 1 and all(port.dtype.kind == "f" for port in ports)


def identifiers(prefix: str, names: list[str]) -> list[str]:
    """Distinct C names, even in upper case. The prefix keeps them clear of keywords and macros."""
    taken: list[str] = []
    for name in names:
        identifier = "_".join([prefix, *re.findall("[a-z0-9]+", name.lower())])[:48].rstrip("_")
        while identifier in taken:
            identifier += f"_{len(taken)}"
        taken.append(identifier)
    return taken
