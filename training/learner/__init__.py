"""PPO and export: the only part of training that imports torch."""
