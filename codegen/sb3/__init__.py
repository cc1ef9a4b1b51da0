"""stable-baselines3 policies. Only `archive` can be imported without torch."""
