"""A policy as ONNX that does all that `predict(deterministic=True)` does, normalisation included."""

import inspect
import io
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
import onnx
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecNormalize

from teeter.common.errors import InputError

_OPSET = 17
_OBSERVATION = "observation"
MASKS = "action_masks"  # the name that MaskablePPO gives them too


def input_spaces(policy: BasePolicy) -> dict[str, spaces.Space]:
    """By the name that each has in the graph."""
    space = policy.observation_space
    return dict(space.spaces) if isinstance(space, spaces.Dict) else {_OBSERVATION: space}


def as_observation(policy: BasePolicy, inputs: dict[str, Any]) -> Any:
    return inputs if isinstance(policy.observation_space, spaces.Dict) else inputs[_OBSERVATION]


def by_input(policy: BasePolicy, observation: Any) -> dict[str, Any]:
    return observation if isinstance(policy.observation_space, spaces.Dict) else {_OBSERVATION: observation}


def mask_input(policy: BasePolicy) -> str | None:
    """The name of the input that says which actions are allowed, for a policy that takes one."""
    if MASKS not in inspect.signature(policy.predict).parameters:
        return None
    return _unused(MASKS, input_spaces(policy))


def export_policy(
    policy: BasePolicy, normaliser: VecNormalize | None = None, channels_last: Collection[str] = ()
) -> onnx.ModelProto:
    """From raw observations, in a batch of one, to the action that the environment is given.

    `channels_last` names the images that the environment gives as height, width and channels.
    """
    if "lstm_states" in inspect.signature(policy.forward).parameters:
        raise InputError(
            "a RecurrentPPO policy cannot be exported from here; export it to ONNX with its state"
        )
    examples = {}
    for name, space in input_spaces(policy).items():
        dtype = torch.float32 if isinstance(space, spaces.Box) else torch.int64
        example = torch.zeros(1, *space.shape or (), dtype=dtype)
        examples[name] = example.permute(0, 2, 3, 1) if name in channels_last else example
    if masks := mask_input(policy):
        logits: Any = policy.action_net
        examples[masks] = torch.ones(1, logits.out_features, dtype=torch.bool)
    training, stream = policy.training, io.BytesIO()
    try:
        # The tracing exporter follows SB3's Python as it is, and starts in a fraction of the time.
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            torch.onnx.export(
                _Deterministic(policy, normaliser, channels_last).eval(),
                tuple(examples.values()),
                stream,  # type: ignore[arg-type]
                input_names=list(examples),
                output_names=[_unused("action", examples)],
                opset_version=_OPSET,
                dynamo=False,
            )
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"torch cannot export {type(policy).__name__}: {str(error).splitlines()[0]}"
        ) from error
    finally:
        policy.set_training_mode(training)
    return onnx.load_from_string(stream.getvalue())


def _unused(name: str, taken: Collection[str]) -> str:
    return _unused(f"policy_{name}", taken) if name in taken else name


class _Deterministic(torch.nn.Module):
    def __init__(
        self, policy: BasePolicy, normaliser: VecNormalize | None, channels_last: Collection[str]
    ) -> None:
        super().__init__()
        self.policy, self.normaliser, self.channels_last = policy, normaliser, channels_last

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        """The observation's parts, and then any masks."""
        named = {
            name: self._normalised(name, x.permute(0, 3, 1, 2) if name in self.channels_last else x)
            for name, x in zip(input_spaces(self.policy), inputs, strict=False)
        }
        masks = {MASKS: inputs[-1]} if mask_input(self.policy) else {}
        # No public method gives every policy's action as a tensor: `predict` goes through NumPy, and what
        # `forward` takes and gives differs by algorithm. This is the one that every policy must define.
        action = self.policy._predict(as_observation(self.policy, named), deterministic=True, **masks)
        space = self.policy.action_space
        if not isinstance(space, spaces.Box):
            return action
        low, high = _tensor(space.low.ravel()), _tensor(space.high.ravel())
        if self.policy.squash_output:
            return action * ((high - low) / 2) + (high + low) / 2
        return torch.minimum(torch.maximum(action, low), high)

    def _normalised(self, name: str, x: torch.Tensor) -> torch.Tensor:
        if self.normaliser is None or not self.normaliser.norm_obs:
            return x
        every = self.normaliser.obs_rms
        statistics = every.get(name) if isinstance(every, dict) else every
        if statistics is None:
            return x
        deviation = np.sqrt(statistics.var + self.normaliser.epsilon)
        x = x - _tensor(statistics.mean)
        # VecNormalize works in float64. Where the mean's lost digits matter, they are subtracted too.
        lost = statistics.mean - statistics.mean.astype(np.float32)
        if (np.abs(lost) > 1e-7 * deviation).any():
            x = x - _tensor(lost)
        return (x / _tensor(deviation)).clamp(-self.normaliser.clip_obs, self.normaliser.clip_obs)


def _tensor(values: np.ndarray) -> torch.Tensor:
    return torch.as_tensor(values, dtype=torch.float32)
