"""What a base install lacks."""

import importlib.util
import sys
from collections.abc import Sequence

from teeter.common.errors import InputError


def require_train_extra(
    job: str, modules: Sequence[str] = ("torch", "stable_baselines3", "tensorboard")
) -> None:
    if not all(map(importlib.util.find_spec, modules)):
        # This Python's pip, which has teeter already; another would look for the name on an index.
        python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
        raise InputError(f'{job} needs the train extra: {python} -m pip install "teeter[train]"')
