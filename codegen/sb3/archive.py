"""Load a saved policy. This runs pickled code, so only files that the user has named are opened."""

import pickle
import warnings
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from teeter.codegen.limits import MAX_FILE_MB
from teeter.common.errors import InputError
from teeter.common.extras import require_train_extra
from teeter.common.files import MB, check_file

if TYPE_CHECKING:
    from teeter.codegen.sb3.policy import SavedPolicy

_MAX_ARCHIVE_MB = 512  # it holds critics and optimisers too
# Not needed to act, and the likeliest to fail when unpickled by another Python.
_SKIPPED = dict.fromkeys(
    ("learning_rate", "lr_schedule", "clip_range", "clip_range_vf", "replay_buffer_class")
)


def load_archive(path: Path, vecnormalize: Path | None = None) -> "SavedPolicy":
    _check_archive(path)
    require_train_extra("a .zip policy", ["stable_baselines3"])
    from stable_baselines3.common.policies import ActorCriticPolicy
    from stable_baselines3.common.save_util import load_from_zip_file

    from teeter.codegen.sb3.policy import SavedPolicy

    try:
        with warnings.catch_warnings(action="ignore"):
            data, weights, _ = load_from_zip_file(path, custom_objects=_SKIPPED, device="cpu")
        assert data is not None
        on_policy = issubclass(data["policy_class"], ActorCriticPolicy)
        settings = ({"use_sde": data["use_sde"]} if on_policy else {}) | data["policy_kwargs"]
        policy = data["policy_class"](
            data["observation_space"], data["action_space"], lambda _: 0.0, **settings
        )
        policy.load_state_dict(weights["policy"])
    except Exception as error:  # unpickling can raise anything
        raise InputError(f"cannot load the policy in {path}: {type(error).__name__}: {error}") from error

    if vecnormalize:
        return SavedPolicy(policy, _load_normaliser(vecnormalize, policy), [])
    # An on-policy learner keeps the raw observation only under VecNormalize. The others always keep it.
    if on_policy and data.get("_last_original_obs") is not None:
        raise InputError(
            f"{path} was trained under VecNormalize; give its saved statistics with --vecnormalize"
        )
    return SavedPolicy(
        policy,
        None,
        ["Observations go in as they are. If it was trained under VecNormalize, give --vecnormalize"],
    )


def _check_archive(path: Path) -> None:
    check_file(path, _MAX_ARCHIVE_MB)
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
    except zipfile.BadZipFile as error:
        raise InputError(f"{path} is not a zip file, or is cut short") from error
    if not {"data", "policy.pth"} <= sizes.keys():
        raise InputError(f"{path} is not a stable-baselines3 model: it lacks 'data' or 'policy.pth'")
    if sum(sizes.values()) > _MAX_ARCHIVE_MB * MB:
        raise InputError(f"{path} unpacks past the limit of {_MAX_ARCHIVE_MB} MB")


def _load_normaliser(path: Path, policy: Any) -> Any:
    from stable_baselines3.common.preprocessing import get_obs_shape
    from stable_baselines3.common.vec_env import VecNormalize

    check_file(path, MAX_FILE_MB)
    try:
        normaliser = pickle.loads(path.read_bytes())
    except Exception as error:  # unpickling can raise anything
        raise InputError(f"cannot load {path}: {type(error).__name__}: {error}") from error
    if not isinstance(normaliser, VecNormalize):
        raise InputError(f"{path} is not a saved VecNormalize")
    theirs, ours = (get_obs_shape(x.observation_space) for x in (normaliser, policy))
    if theirs != ours:
        raise InputError(f"{path} is for observations of shape {theirs}, and the policy takes {ours}")
    return normaliser
