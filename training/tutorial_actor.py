"""Whether an actor with no metadata behaves as one from Shawn Hymel's tutorial.

Nothing in such a file says what its inputs mean, but any balancer on the tutorial's inputs must answer each
of them in a certain way. The limits are wide, so that an actor that balances badly can still be evaluated.
"""

import numpy as np

from teeter.firmware.batch import Actor

# Ordinary sizes of pitch, pitch rate, the left and right wheels' rates and the two commands.
NUDGES = np.array([0.05, 0.3, 1.0, 1.0, 0.2, 0.2])
SIZES = (4, 6)


def unlike_the_tutorials(actor: Actor, inputs: int) -> str:
    """The first way in which it differs, or nothing. Gains are in duty for each SI unit of an input."""
    nudges = np.diag(NUDGES[:inputs])
    at_rest, raised, lowered = (actor(x).clip(-1, 1) for x in (0 * nudges[:1], nudges, -nudges))
    gains = (raised - lowered) / (2 * NUDGES[:inputs, None])
    drive, steer = gains.mean(axis=1), (gains[:, 1] - gains[:, 0]) / 2
    even = np.abs(steer) < 0.35 * np.abs(drive)
    habits = {
        "leave the motors nearly still when it is upright and at rest": np.abs(at_rest).max() < 0.3,
        "drive both wheels under a lean, the first input": even[0] and drive[0] > 0.3,
        "damp the pitch rate, the second input": even[1] and 2 * drive[1] < drive[0] < 100 * drive[1],
        "allow for the wheels' speeds, the third and fourth inputs": (
            0.008 < drive[2] + drive[3] < 0.6 * drive[1] and np.abs(gains[2:4]).max() < 0.3
        ),
        "resist a spin, with the left wheel first": steer[2] - steer[3] > -0.01,
    }
    if inputs == 6:
        habits["back its wheels to lean into a speed command, the fifth input"] = -drive[4] > max(
            abs(steer[4]), 0.01
        )
        habits["turn left on command, the sixth input"] = steer[5] > max(abs(drive[5]), 0.01)
    return next((f"it does not {habit}" for habit, has_it in habits.items() if not has_it), "")
