"""stable-baselines3 files go straight in, and parity reaches back to `predict`."""

import pickle
import sys

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from teeter.codegen.api import compile_to_folder
from teeter.codegen.compiler import compile_model
from teeter.codegen.parity import check_parity
from teeter.codegen.sb3.archive import load_archive
from teeter.codegen.sb3.export import export_policy
from teeter.common.errors import InputError

ANYTHING, BOUNDED = spaces.Box(-np.inf, np.inf, (3,)), spaces.Box(-2, 2, (2,))
LOPSIDED = spaces.Box(np.float32([-1, 0]), np.float32([0.1, 5]))


class World(gymnasium.Env):
    def __init__(self, observations, actions):
        self.observation_space, self.action_space = observations, actions

    def reset(self, **_):
        return self.observation_space.sample(), {}


def learner(algorithm, observations=ANYTHING, actions=BOUNDED, normalised=False, **options):
    world = DummyVecEnv([lambda: World(observations, actions)])
    if normalised:
        world = VecNormalize(world)
        for statistics in world.obs_rms.values() if isinstance(world.obs_rms, dict) else [world.obs_rms]:
            statistics.mean[...], statistics.var[...] = 5.003, 0.01
    options |= {"buffer_size": 1} if algorithm in (SAC, TD3, DQN) else {}
    kind = "MultiInputPolicy" if isinstance(observations, spaces.Dict) else "MlpPolicy"
    return algorithm(kind, world, seed=0, policy_kwargs={"net_arch": [16, 16]}, **options)


def saved(model, folder):
    model.save(folder / "model.zip")
    if normaliser := model.get_vec_normalize_env():
        normaliser.save(folder / "statistics.pkl")
    return folder / "model.zip", normaliser and folder / "statistics.pkl"


CASES = {
    **{
        f"{x.__name__} {n}": (x, ANYTHING, LOPSIDED, n, {})
        for x in (PPO, A2C, SAC, TD3)
        for n in (False, True)
    },
    "PPO gSDE": (PPO, ANYTHING, BOUNDED, False, {"use_sde": True}),
    "SAC gSDE": (SAC, ANYTHING, BOUNDED, False, {"use_sde": True}),
    "dictionary": (PPO, spaces.Dict(a=ANYTHING, b=spaces.Box(-9, 9, (2, 2))), BOUNDED, True, {}),
    "discrete": (PPO, spaces.Discrete(5), spaces.MultiDiscrete([3, 2]), False, {}),
    "DQN": (DQN, ANYTHING, spaces.Discrete(4), False, {}),
}


@pytest.mark.parametrize("case", CASES)
def test_parity_with_predict(case, tmp_path):
    *settings, options = CASES[case]
    model, statistics = saved(learner(*settings, **options), tmp_path)
    report = compile_to_folder(model, tmp_path, vecnormalize=statistics)
    assert report.passed, report
    assert report["predict"].figures["inputs"] >= 10_000


def with_output(layer, bias):
    with torch.no_grad():
        layer.weight.zero_()
        layer.bias.fill_(bias)


def test_ppo_is_clipped_to_its_bounds(act):
    model = learner(PPO)
    with_output(model.policy.action_net, 3)
    assert act(compile_model(export_policy(model.policy)), [[0, 0, 0]]).tolist() == [[2, 2]]


def test_sac_is_squashed_and_rescaled(act):
    model = learner(SAC)
    with_output(model.policy.actor.mu, 1.5)
    np.testing.assert_allclose(
        act(compile_model(export_policy(model.policy)), [[0, 0, 0]]), 2 * np.tanh(1.5), 1e-6
    )


def test_an_export_without_its_normaliser_fails_against_predict(tmp_path):
    policy = load_archive(*saved(learner(PPO, normalised=True), tmp_path))
    bare = compile_model(export_policy(policy.policy))
    assert check_parity(bare).passed
    assert not check_parity(bare, oracle=policy.oracle(bare)).passed


def test_statistics_are_asked_for_and_never_unpickled_unasked(tmp_path, monkeypatch):
    model, _ = saved(learner(PPO, normalised=True).learn(0), tmp_path)
    monkeypatch.setattr(pickle, "loads", None)
    with pytest.raises(InputError, match="trained under VecNormalize"):
        load_archive(model)


def test_wrong_files_are_refused(tmp_path):
    model, _ = saved(learner(PPO), tmp_path)
    (tmp_path / "b").mkdir()
    _, other = saved(learner(PPO, BOUNDED, normalised=True), tmp_path / "b")
    with pytest.raises(InputError, match=r"shape \(2,\), and the policy takes \(3,\)"):
        load_archive(model, other)
    model.write_bytes(model.read_bytes()[:1000])
    with pytest.raises(InputError, match="cut short"):
        load_archive(model)


def test_a_missing_extra_gets_the_command_that_installs_it(tmp_path, monkeypatch):
    model, _ = saved(learner(PPO), tmp_path)
    monkeypatch.setitem(sys.modules, "tensorboard", None)  # which only training needs
    assert load_archive(model).policy
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    with pytest.raises(InputError, match=r'pip install "teeter\[train\]"'):
        load_archive(model)
