"""stable-baselines3's PPO, with its two inner loops rewritten for small networks and many robots.

Rollouts run the actor alone; values come afterwards, in one pass. Since the critic is not needed until
then, it learns on a second thread meanwhile. Each thread's arithmetic is serial, so the result does not
depend on the number of cores.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from teeter.common.errors import TeeterError
from teeter.firmware.batch import Actor
from teeter.training.learner.actor_critic import ActorCritic
from teeter.training.learner.vec_env import BalanceVecEnv
from teeter.training.objective import world_weights

CLIP_RANGE = 0.2
LAST_LEARNING_RATE = 0.03  # as a share of the first
STEER_NOISE = 0.5  # as a share of the noise on drive
SATURATION_COST = 0.01  # keeps the mean action from running far past the clip, where it gets no gradient
VALUE_SCALE = 5.0  # the value of standing perfectly for ever


class BalancePPO(PPO):
    """`progress` maps the step count to 0..1, along which the learning rate and the noise fall."""

    policy: ActorCritic

    def __init__(self, env: BalanceVecEnv, progress: Callable[[int], float]) -> None:
        self.task, self.settings, self.progress = env.task, env.task.recipe.learner, progress
        robot, settings = self.task.robot, self.settings
        super().__init__(
            ActorCritic,
            env,
            learning_rate=settings.learning_rate,
            n_steps=settings.rollout_steps,
            batch_size=settings.minibatch,
            n_epochs=settings.epochs,
            gamma=float(
                np.exp(-settings.stride * robot.control.period_s / (settings.horizon * robot.fall_time_s))
            ),
            gae_lambda=settings.gae_lambda,
            policy_kwargs={"task": self.task},
            seed=self.task.recipe.seed,
            device="cpu",
        )
        self._worker = ThreadPoolExecutor(1)
        self._critic_update: Future[float] | None = None

    def reseed(self, *seed: int) -> None:
        """Make what follows depend only on the weights, the optimisers and this seed."""
        self._rng = np.random.default_rng(seed)
        assert self.env is not None
        self.env.seed(int(self._rng.integers(2**62)))
        self._last_obs = None

    def frozen_actor(self) -> Actor:
        """The mean action under the present weights, before clipping."""
        actor = self.policy.actor
        with torch.no_grad():
            layers = actor.dense()
        return lambda signals: actor.apply_layers(actor.normalise(torch.from_numpy(signals)), layers).numpy()

    def wait_for_critic(self) -> None:
        if self._critic_update:
            self.logger.record("train/value_loss", self._critic_update.result())
            self._critic_update = None

    @torch.no_grad()
    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: RolloutBuffer, n_rollout_steps: int
    ) -> bool:
        buffer, act = rollout_buffer, self.frozen_actor()
        first, last = self.settings.noise
        spread = (
            first
            * (last / first) ** self.progress(self.num_timesteps)
            * np.array([1, STEER_NOISE], np.float32)
        )
        self.policy.log_std[:] = torch.from_numpy(np.log(spread))
        noise = self._rng.standard_normal(buffer.actions.shape, np.float32)
        buffer.log_probs[:] = -0.5 * (noise**2).sum(axis=2)
        noise *= spread
        observations = np.asarray(self._last_obs)
        dones, timeouts, falls = np.zeros(env.num_envs), [], 0
        for t in range(n_rollout_steps):
            buffer.observations[t], buffer.episode_starts[t] = observations, dones
            buffer.actions[t] = actions = act(observations) + noise[t]
            for _ in range(self.settings.stride - 1):
                actions = act(self.task.coast(actions.clip(-1, 1))) + noise[t]
            step = self.task.step(actions.clip(-1, 1))
            observations, buffer.rewards[t], dones[:] = step.observations, step.rewards, 0
            if len(step.ended):
                dones[step.ended] = 1
                falls += step.fell.sum()
                if not step.fell.all():
                    timeouts.append((t, step.ended[~step.fell], step.last_observations[~step.fell]))
        self._last_obs = observations
        steps = buffer.rewards.size * self.settings.stride
        self.num_timesteps += steps
        self.logger.record("rollout/reward_per_step", buffer.rewards.mean())
        self.logger.record("rollout/falls_per_minute", 60 * falls / steps / self.task.interface.period_s)

        self.wait_for_critic()
        critic = self.policy.critic
        buffer.rewards *= VALUE_SCALE * (1 - self.gamma)
        for t, robots, final in timeouts:  # running out of time is not falling
            buffer.rewards[t, robots] += self.gamma * critic(torch.from_numpy(final)).numpy()[:, 0]
        self._critic_inputs = critic.normalise(torch.from_numpy(buffer.observations)).flatten(0, 1)
        values = torch.cat([critic.apply_layers(part) for part in self._critic_inputs.split(self.batch_size)])
        buffer.values[:] = values.view(buffer.values.shape).numpy()
        buffer.compute_returns_and_advantage(critic(torch.from_numpy(observations)), dones.astype(np.float32))
        return callback.on_step()

    def train(self) -> None:
        buffer, policy = self.rollout_buffer, self.policy
        rate = self.settings.learning_rate * max(1 - self.progress(self.num_timesteps), LAST_LEARNING_RATE)
        self.logger.record("train/learning_rate", rate)
        returns = torch.from_numpy(buffer.returns.flatten())
        critic_inputs = self._critic_inputs
        if (
            self.settings.whiten
            and self.num_timesteps // (buffer.rewards.size * self.settings.stride) % 8 == 2
        ):
            policy.critic.whiten(critic_inputs, self.settings.whiten, True)
            policy.actor.whiten(critic_inputs[:, : self.task.signals], self.settings.whiten, True)

        def value_loss(rows: torch.Tensor) -> torch.Tensor:
            values = policy.critic.apply_layers(critic_inputs.index_select(0, rows))
            return torch.nn.functional.mse_loss(values[:, 0], returns.index_select(0, rows))

        self._critic_update = self._worker.submit(
            self._descend,
            policy.critic_optimizer,
            value_loss,
            self._minibatches(),
            rate * self.settings.critic_lr,
        )
        loss = self._descend(policy.optimizer, self._policy_loss(), self._minibatches(), rate)
        self.logger.record("train/policy_loss", loss)

    def _policy_loss(self) -> Callable[[torch.Tensor], torch.Tensor]:
        buffer, actor = self.rollout_buffer, self.policy.actor
        weights = world_weights(buffer.returns.mean(axis=0), self.settings.worst_fraction) * buffer.n_envs
        advantages = buffer.advantages - np.mean(buffer.advantages * weights)
        advantages *= weights / (np.sqrt(np.mean(advantages**2 * weights)) + 1e-8)
        advantages = advantages.clip(-self.settings.advclip, self.settings.advclip)
        inputs = actor.normalise(torch.from_numpy(buffer.observations)).flatten(0, 1)
        columns = np.dstack([buffer.actions, buffer.log_probs, advantages]).astype(np.float32).reshape(-1, 4)
        samples, precision = torch.from_numpy(columns), -0.5 * torch.exp(-2 * self.policy.log_std)
        clip = self.settings.clip

        def loss(rows: torch.Tensor) -> torch.Tensor:
            sample, means = samples.index_select(0, rows), actor.apply_layers(inputs.index_select(0, rows))
            ratio = ((sample[:, :2] - means).square() @ precision - sample[:, 2]).clamp(max=2).exp()
            gain = torch.min(ratio * sample[:, 3], ratio.clamp(1 - clip, 1 + clip) * sample[:, 3])
            return SATURATION_COST * torch.nn.functional.softshrink(means, 1.2).square().mean() - gain.mean()

        return loss

    def _minibatches(self) -> list[torch.Tensor]:
        size = self.rollout_buffer.rewards.size
        orders = [torch.from_numpy(self._rng.permutation(size)) for _ in range(self.n_epochs)]
        return [rows for order in orders for rows in order.tensor_split(size // self.batch_size)]

    def _descend(
        self,
        optimizer: torch.optim.Optimizer,
        loss_of: Callable[[torch.Tensor], torch.Tensor],
        minibatches: list[torch.Tensor],
        rate: float,
    ) -> float:
        (group,) = optimizer.param_groups
        group["lr"] = rate
        for rows in minibatches:
            optimizer.zero_grad()
            loss = loss_of(rows)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(group["params"], 1.0, foreach=True)
            optimizer.step()
        if not all(tensor.isfinite().all() for tensor in (loss, *group["params"])):
            raise TeeterError("training diverged: the loss is not finite, so nothing was exported")
        return loss.item()
