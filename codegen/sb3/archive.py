"""Load a saved policy. This runs pickled code, so only files that the user has named are opened."""

import inspect
import warnings
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from teeter.common.defaults import Channels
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


def load_archive(
    path: Path, vecnormalize: Path | Literal[False] | None = None, channels: Channels | None = None
) -> "SavedPolicy":
    """`vecnormalize` is False to say that there was none. What the file cannot show must be given."""
    _check_archive(path)
    require_train_extra("a .zip policy", ["stable_baselines3"])
    from teeter.codegen.sb3.export import by_input, input_spaces
    from teeter.codegen.sb3.images import find_channels_last
    from teeter.codegen.sb3.normalisation import find_normaliser
    from teeter.codegen.sb3.policy import SavedPolicy

    policy, saved = _load_policy(path)
    normaliser, notes = find_normaliser(path, saved, vecnormalize)
    seen = {} if saved.get("_last_obs") is None else by_input(policy, saved["_last_obs"])
    images = find_channels_last(path, input_spaces(policy), seen, _system_info(path), channels)
    notes += [f"The image {name!r} has its channels {'last' if x else 'first'}" for name, x in images.items()]
    return SavedPolicy(policy, normaliser, [name for name in images if images[name]], notes)


def _load_policy(path: Path) -> tuple[Any, dict[str, Any]]:
    from stable_baselines3.common.save_util import load_from_zip_file

    try:
        with warnings.catch_warnings(action="ignore"):
            saved, weights, _ = load_from_zip_file(path, custom_objects=_SKIPPED, device="cpu")
        assert saved is not None
        kind = saved["policy_class"]
        noise = {"use_sde": saved["use_sde"]} if "use_sde" in inspect.signature(kind).parameters else {}
        settings = noise | saved["policy_kwargs"]
        policy = kind(saved["observation_space"], saved["action_space"], lambda _: 0.0, **settings)
        policy.load_state_dict(weights["policy"])
    except Exception as error:  # unpickling can raise anything
        raise InputError(f"cannot load the policy in {path}: {type(error).__name__}: {error}") from error
    return policy, saved


def _system_info(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        name = "system_info.txt"
        return archive.read(name).decode(errors="replace") if name in archive.namelist() else ""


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
