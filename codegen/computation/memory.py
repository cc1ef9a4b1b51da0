"""Arrays in the generated program, and the ways in which tensors look at them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from teeter.codegen.limits import Unsupported

FLOAT, INT = "float", "int32_t"
NUMPY_TYPES = {FLOAT: np.float32, INT: np.int32, "int16_t": np.int16, "int8_t": np.int8}

Shape = tuple[int, ...]


def c_type(dtype: np.dtype) -> str:
    """How the generated code holds a model's type."""
    if dtype in (np.float32, np.float64):
        return FLOAT
    if dtype.kind in "biu":
        return INT
    raise Unsupported(f"{dtype} values are not supported; export the model in float32")


@dataclass(eq=False)
class Buffer:
    """A flat C array. A port is an argument of the entry point; a constant has `data`."""

    type: str
    size: int
    role: Literal["scratch", "port", "constant"] = "scratch"
    name: str = ""
    data: np.ndarray | None = None
    holds_sums: bool = False  # of a dense layer

    @classmethod
    def constant(cls, data: np.ndarray, name: str = "constants") -> "Buffer":
        element = next(key for key, dtype in NUMPY_TYPES.items() if dtype == data.dtype)
        return cls(element, data.size, "constant", name, data.ravel())

    @property
    def bytes(self) -> int:
        return self.size * np.dtype(NUMPY_TYPES[self.type]).itemsize

    def view(self, shape: Shape | None = None) -> "View":
        return View(self, np.arange(self.size, dtype=np.int32).reshape(self.size if shape is None else shape))


@dataclass(frozen=True, eq=False)
class View:
    """A tensor as the position of each of its elements, so NumPy can slice and transpose it at no cost."""

    buffer: Buffer
    positions: np.ndarray

    @property
    def shape(self) -> Shape:
        return self.positions.shape

    @property
    def start(self) -> int:
        return int(self.positions.flat[0])

    @property
    def contiguous(self) -> bool:
        return bool((np.diff(self.positions.ravel()) == 1).all())

    def strides(self) -> Shape | None:
        """The step along each axis, if every axis has just one."""
        steps = [np.diff(self.positions, axis=axis) for axis in range(self.positions.ndim)]
        strides = tuple(int(step.flat[0]) if step.size else 0 for step in steps)
        even = all((step == stride).all() for step, stride in zip(steps, strides, strict=True))
        return strides if even else None
