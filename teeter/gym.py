"""Importing this registers the Gymnasium environment `teeter/Balance-v0`."""

import gymnasium

gymnasium.register(
    "teeter/Balance-v0",
    entry_point="teeter.training.task.gym_env:BalanceEnv",
    vector_entry_point="teeter.training.task.gym_env:BalanceVectorEnv",
)
