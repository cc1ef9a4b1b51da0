"""Domain randomisation in one line of physics: x ← x + gain·u, with the policy u = −K·x.

Run it with `python examples/scalar_actuator.py`. It trains K three ways, with the sampler and the objective
that teeter trains robots with, and tests each on gains that training did not see.
"""

import numpy as np
from scipy.optimize import minimize_scalar

from teeter.training.evaluation.intervals import Rate
from teeter.training.objective import objective
from teeter.training.worlds import sample

UPDATES = 6
CLOSE_ENOUGH = 0.05
FIVE_GAINS = sample(0.5, 1.5, np.linspace(0, 1, 5))


def loss(k, gains, worst_fraction=1.0):
    """The squared distance left after one update, over all the worlds or the worst of them."""
    return -objective(-((1 - gains * k) ** 2), worst_fraction)


def train(gains, worst_fraction=1.0):
    return minimize_scalar(loss, args=(gains, worst_fraction), bounds=(0, 2), options={"xatol": 1e-10}).x


def roll_out(k, gain):
    """The distance left, and the effort spent."""
    x, effort = 1.0, 0.0
    for _ in range(UPDATES):
        u = -k * x
        x, effort = x + gain * u, effort + u**2
    return abs(x), effort


def main():
    held_out = sample(0.5, 2.0, np.random.default_rng(0).random(200))
    for name, k in {
        "gain 1 alone": train(np.ones(1)),
        "the mean of five gains": train(FIVE_GAINS),
        "the worst of five gains": train(FIVE_GAINS, worst_fraction=1 / 5),
    }.items():
        print(f"Trained on {name}: K = {k:.4f}, stable for gains below {2 / k:.2f}")
        print(f"  loss over the five: mean {loss(k, FIVE_GAINS):.6f}, worst {loss(k, FIVE_GAINS, 1 / 5):.6f}")
        for gain in (1.0, 1.8, 2.5):
            print("  gain {}: distance {:.6f}, effort {:.6f}".format(gain, *roll_out(k, gain)))
        print(f"  succeeds with gains from 0.5 to 2: {Rate.of(roll_out(k, held_out)[0] <= CLOSE_ENOUGH)}")


if __name__ == "__main__":
    main()
