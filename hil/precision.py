"""A policy at the precision that the board is to compute in."""

from pathlib import Path

from teeter.training.policy import Policy, load_policy


def load_at_precision(path: Path | None, robot: Path | None, precision: str) -> Policy:
    """Integers are calibrated in the simulator with fixed seeds, so each command gets the same."""
    if precision == "float32":
        return load_policy(path, robot)
    from teeter.training.calibration import simulated_observations

    return load_policy(path, robot, precision=precision, calibration=simulated_observations(path))
