"""What a base install lacks."""

import importlib.util

from teeter.common.errors import InputError


def require_train_extra(job: str) -> None:
    if not all(map(importlib.util.find_spec, ("torch", "stable_baselines3", "tensorboard"))):
        raise InputError(f'{job} needs the train extra: pip install "teeter[train]"')
