"""Which images the environment gives with their channels last.

stable-baselines3 moves the channels of such an image to the front, and saves only the shape that results.
"""

import re
from pathlib import Path
from typing import Any

from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space

from teeter.common.errors import InputError

_KEEPS_LAYOUT = (2, 4)  # an older NumPy may pickle a transposed array as a plain one


def find_channels_last(
    model: Path, images: dict[str, spaces.Space], seen: dict[str, Any], saved_by: str, channels: str | None
) -> dict[str, bool]:
    """For each image of several channels. `channels` is the user's word, and `seen` the last observation."""
    found = {}
    for name, space in images.items():
        if not is_image_space(space) or not space.shape or space.shape[0] == 1:
            continue
        recorded = _order_in_memory(seen.get(name), saved_by)
        if channels and recorded and channels != recorded:
            raise InputError(
                f"{model} was trained with the channels of its image {name!r} {recorded}; "
                "leave --channels out"
            )
        if not (order := channels or recorded):
            depth, height, width = space.shape
            raise InputError(
                f"{model} does not record how the environment orders its image {name!r}; "
                f"give --channels last if its shape there is {(height, width, depth)}, "
                f"or --channels first if it is {space.shape}"
            )
        found[name] = order == "last"
    if channels and not found:
        raise InputError(f"--channels is for an image of several channels, and {model} takes none")
    return found


def _order_in_memory(batch: Any, saved_by: str) -> str | None:
    """Moving the channels makes a view. With several environments, the batch may have been one already."""
    if batch is None or len(batch) != 1:
        return None
    if batch[0].transpose(1, 2, 0).flags.c_contiguous:
        return "last"
    version = re.search(r"Numpy: (\d+)\.(\d+)", saved_by)
    is_recent = version and tuple(map(int, version.groups())) >= _KEEPS_LAYOUT
    return "first" if is_recent and batch.flags.c_contiguous else None
