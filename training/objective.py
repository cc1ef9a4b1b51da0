"""The mean over worlds, or the mean over the worst of them."""

import numpy as np


def world_weights(scores: np.ndarray, worst_fraction: float) -> np.ndarray:
    """Weights that sum to 1 and rest on the lowest-scoring fraction of worlds."""
    kept = worst_fraction * len(scores)
    return np.clip(kept - np.argsort(np.argsort(scores, kind="stable")), 0, 1) / kept


def objective(scores: np.ndarray, worst_fraction: float = 1.0) -> float:
    return float(world_weights(scores, worst_fraction) @ scores)
