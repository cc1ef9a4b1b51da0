"""The task as one stable-baselines3 VecEnv."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from teeter.training.task.balancing import Task
from teeter.training.task.recipe import Phase
from teeter.training.task.sampler import WorldSampler


class BalanceVecEnv(VecEnv):
    """`reset` starts `phase` with worlds from `sampler`; a curriculum changes both between calls."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.phase: Phase = task.recipe.phases[0]
        self.sampler = WorldSampler(task.robot, task.recipe, self.phase)
        self.render_mode = None
        self._next_seed = 0
        observations = spaces.Box(-np.inf, np.inf, (len(task.features),), np.float32)
        super().__init__(task.robots, observations, spaces.Box(-1, 1, (2,), np.float32))

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        seeds = super().seed(seed)
        self._next_seed = seeds[0] or 0
        return seeds

    def reset(self) -> np.ndarray:
        seed = self._next_seed
        self._next_seed += self.num_envs
        return self.task.begin(self.phase, self.sampler, seed).copy()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        step = self.task.step(self._actions)
        dones = np.zeros(self.num_envs, bool)
        dones[step.ended] = True
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for robot, fell, last in zip(step.ended, step.fell, step.last_observations, strict=True):
            infos[robot] = {"terminal_observation": last, "TimeLimit.truncated": not fell}
        return step.observations.copy(), step.rewards, dones, infos

    def close(self) -> None:
        """Nothing is held open."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * self._count(indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False] * self._count(indices)

    def _count(self, indices: VecEnvIndices) -> int:
        if indices is None:
            return self.num_envs
        return 1 if isinstance(indices, int) else len(list(indices))
