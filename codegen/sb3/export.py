"""A policy as ONNX that does all that `predict(deterministic=True)` does, normalisation included."""

import io
import warnings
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


def input_spaces(policy: BasePolicy) -> dict[str, spaces.Space]:
    """By the name that each has in the graph."""
    space = policy.observation_space
    return dict(space.spaces) if isinstance(space, spaces.Dict) else {_OBSERVATION: space}


def as_observation(policy: BasePolicy, inputs: dict[str, Any]) -> Any:
    return inputs if isinstance(policy.observation_space, spaces.Dict) else inputs[_OBSERVATION]


def export_policy(policy: BasePolicy, normaliser: VecNormalize | None = None) -> onnx.ModelProto:
    """From raw observations, in a batch of one, to the action that the environment is given."""
    examples = {
        name: torch.zeros(
            1, *space.shape or (), dtype=torch.float32 if isinstance(space, spaces.Box) else torch.int64
        )
        for name, space in input_spaces(policy).items()
    }
    training, stream = policy.training, io.BytesIO()
    try:
        # The tracing exporter follows SB3's Python as it is, and starts in a fraction of the time.
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            torch.onnx.export(
                _Deterministic(policy, normaliser).eval(),
                tuple(examples.values()),
                stream,  # type: ignore[arg-type]
                input_names=list(examples),
                output_names=["action"],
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


class _Deterministic(torch.nn.Module):
    def __init__(self, policy: BasePolicy, normaliser: VecNormalize | None) -> None:
        super().__init__()
        self.policy, self.normaliser = policy, normaliser

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        named = {
            name: self._normalised(name, x) for name, x in zip(input_spaces(self.policy), inputs, strict=True)
        }
        action = self.policy._predict(as_observation(self.policy, named), deterministic=True)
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
