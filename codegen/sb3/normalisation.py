"""Whether a policy was trained under VecNormalize, and with which statistics, as far as its file shows.

The file holds the last observation that the policy saw, `_last_obs`. A learner with rollouts, such as PPO,
also holds a raw one, `_last_original_obs`, but only under VecNormalize. The others always hold one.
"""

import pickle
from pathlib import Path
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.preprocessing import get_obs_shape
from stable_baselines3.common.vec_env import VecNormalize

from teeter.codegen.limits import MAX_FILE_MB
from teeter.common.errors import InputError
from teeter.common.files import check_file

_SAME = 1e-4  # in standard deviations
_NEARLY_SAME = 0.1  # for statistics that were saved a little before or after the model
_A_LITTLE_LATER = 1.1  # times the steps of training


def find_normaliser(
    model: Path, saved: dict[str, Any], statistics: Path | Literal[False] | None
) -> tuple[VecNormalize | None, list[str]]:
    """`statistics` is False if the user says that there were none. Also returns notes."""
    if statistics:
        normaliser = _load(statistics, saved["observation_space"])
        confirmed = _confirm(normaliser, saved, f"{statistics} does not go with {model}")
        doubt = f"{model.name} cannot confirm that {statistics.name} was saved with it"
        return normaliser, [] if confirmed else [doubt]
    if _has_rollouts(saved) and saved.get("_last_original_obs") is not None:
        raise InputError(
            f"{model} was trained under VecNormalize; give its saved statistics with --vecnormalize"
        )
    if statistics is None and not _has_rollouts(saved) and _can_be_normalised(saved["observation_space"]):
        raise InputError(
            f"{model} does not record whether it was trained under VecNormalize; give its saved statistics "
            "with --vecnormalize FILE, or --no-vecnormalize if there were none"
        )
    return None, ["Observations go in as the environment gives them, with no VecNormalize"]


def _has_rollouts(saved: dict[str, Any]) -> bool:
    return "gae_lambda" in saved


def _can_be_normalised(space: spaces.Space) -> bool:
    parts = space.values() if isinstance(space, spaces.Dict) else [space]
    return any(isinstance(part, spaces.Box) for part in parts)


def _load(path: Path, space: spaces.Space) -> VecNormalize:
    check_file(path, MAX_FILE_MB)
    try:
        normaliser = pickle.loads(path.read_bytes())
    except Exception as error:  # unpickling can raise anything
        raise InputError(f"cannot load {path}: {type(error).__name__}: {error}") from error
    if not isinstance(normaliser, VecNormalize):
        raise InputError(f"{path} is not a saved VecNormalize")
    theirs, ours = get_obs_shape(normaliser.observation_space), get_obs_shape(space)
    if theirs != ours:
        raise InputError(f"{path} is for observations of shape {theirs}, and the policy takes {ours}")
    return normaliser


def _confirm(normaliser: VecNormalize, saved: dict[str, Any], misfit: str) -> bool:
    """Raises if the file contradicts these statistics. False if it cannot tell."""
    seen, raw = saved.get("_last_obs"), saved.get("_last_original_obs")
    has_run = seen is not None or saved["num_timesteps"] > 0
    if _has_rollouts(saved) and has_run and raw is None and normaliser.norm_obs:
        raise InputError(f"{misfit}, which was trained without VecNormalize; leave --vecnormalize out")
    if seen is None or raw is None:
        return False
    if _has_rollouts(saved):  # its raw observation is the first, and the statistics hold the last
        if _gap(normaliser, getattr(normaliser, "old_obs", None), seen) <= _SAME:
            return True
        if not _should_match(normaliser, saved):
            return False
    elif _gap(normaliser, raw, seen) <= _NEARLY_SAME:
        return True
    raise InputError(
        f"{misfit}: these statistics do not give the last observation that the policy saw. "
        "Give the ones that were saved together with it"
    )


def _should_match(normaliser: VecNormalize, saved: dict[str, Any]) -> bool:
    """Not for a checkpoint, which is a step behind, nor if the environment has been used since."""
    if saved["_current_progress_remaining"] > 0:
        return False
    if not normaliser.norm_obs:
        return True
    every = normaliser.obs_rms
    rows = round(max(part.count for part in (every.values() if isinstance(every, dict) else [every])))
    trained = saved["num_timesteps"] + saved["n_envs"]  # the first reset counts too
    used_since = trained < rows <= _A_LITTLE_LATER * trained or (rows == trained and not normaliser.training)
    return not used_since


def _gap(normaliser: VecNormalize, raw: Any, seen: Any) -> float:
    """The worst difference between what the statistics make of `raw` and what the policy saw."""
    if raw is None or _flat(raw).shape != _flat(seen).shape:
        return np.inf
    return float(np.abs(_flat(normaliser.normalize_obs(raw)) - _flat(seen)).max())


def _flat(observation: Any) -> np.ndarray:
    parts = (
        [observation[key] for key in sorted(observation)] if isinstance(observation, dict) else [observation]
    )
    return np.concatenate([np.ravel(part) for part in parts], dtype=float)
