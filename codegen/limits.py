"""What the compiler refuses."""

import math
from collections.abc import Sequence

OLDEST_OPSET = 7
MAX_FILE_MB = 64
MAX_ELEMENTS = 8_000_000  # in all of a model's weights, and in any one tensor
MAX_PORT_ELEMENTS = 4096  # in all of its inputs, and in all of its outputs
MAX_WORK = 32_000_000  # multiply-adds and elements computed in one call; likewise elements in all tensors
MAX_NODES = 5000  # in its graph, and steps in its computation


class Unsupported(Exception):
    """A node that cannot be compiled. The walk over the graph adds its name."""


def check_size(shape: Sequence[int]) -> None:
    if math.prod(shape) > MAX_ELEMENTS:
        raise Unsupported(f"a tensor of shape {list(shape)} is past the limit of {MAX_ELEMENTS:,} elements")
