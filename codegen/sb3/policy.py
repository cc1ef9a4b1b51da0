"""A loaded policy: its ONNX, and `predict` as the reference for parity."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecNormalize

from teeter.codegen.compiler import CompiledModel
from teeter.codegen.computation.ports import Ports, record_type
from teeter.codegen.sb3.export import MASKS, as_observation, export_policy, input_spaces, mask_input


@dataclass(frozen=True)
class SavedPolicy:
    policy: BasePolicy
    normaliser: VecNormalize | None
    channels_last: list[str]
    notes: list[str]

    def export(self) -> onnx.ModelProto:
        return export_policy(self.policy, self.normaliser, self.channels_last)

    def oracle(self, compiled: CompiledModel) -> "Predict":
        return Predict(self, compiled.ports)


@dataclass
class Predict:
    saved: SavedPolicy
    ports: Ports
    name: str = "predict"

    def run(self, inputs: np.ndarray) -> np.ndarray:
        policy, normaliser = self.saved.policy, self.saved.normaliser
        given = {x.name: inputs[x.identifier].reshape(-1, *x.shape[1:]) for x in self.ports.inputs}
        named = {}
        for name, space in input_spaces(policy).items():
            named[name] = given.get(name, np.zeros((len(inputs), *(space.shape or ())), space.dtype))
        masks: dict[str, Any] = {MASKS: given[port]} if (port := mask_input(policy)) else {}
        observation = as_observation(policy, named)
        results = np.zeros(len(inputs), record_type(self.ports.results))
        observation = normaliser.normalize_obs(observation) if normaliser else observation
        try:
            actions, _ = policy.predict(observation, deterministic=True, **masks)
        except (ValueError, AssertionError):
            if not any(np.isnan(values).any() for values in named.values()):
                raise
            return results  # predict refuses a NaN; what the C makes of one is held to onnxruntime
        results[self.ports.outputs[0].identifier] = actions.reshape(len(inputs), -1)
        return results
