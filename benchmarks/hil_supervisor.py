"""Does the supervisor cut off robots that would have stayed up, and how soon does it notice a lift?

python benchmarks/hil_supervisor.py [POLICY [ROBOT]]
"""

import sys

import numpy as np

from teeter.firmware.batch import CompiledActor
from teeter.training.controller import Controller
from teeter.training.policy import Policy, load_policy
from teeter.training.simulator import Simulator
from teeter.training.worlds import RangeSet, draw_worlds, named_ranges

ROBOTS, SECONDS = 200, 10


def drive_hard(policy: Policy, worlds: RangeSet, push: float, supervised: bool) -> np.ndarray:
    """Which robots stay up through full-stick reversals and pushes of up to `push` times their top speed."""
    robot, rng = policy.robot, np.random.default_rng(1)
    ranges = named_ranges(robot, worlds) | {"push": (push, push), "pushes_per_s": (0.5, 0.5)}
    simulator = Simulator(robot, draw_worlds(robot, ranges, ROBOTS, 1), fine=False)
    settings = {**policy.program.settings, **({} if supervised else {"fall_time_s": 1e6})}
    controller = Controller(settings, CompiledActor(policy.program.header), ROBOTS)
    limits, up = robot.control.full_stick, np.ones(ROBOTS, bool)
    for period in range(round(SECONDS / robot.control.period_s)):
        if period % 300 == 0:
            command = rng.integers(-1, 2, (ROBOTS, 2)) * limits
        simulator.step(controller.step(*simulator.sense(), command))
        up &= controller.armed & ~simulator.fallen
    return up


def seconds_to_notice_a_lift(policy: Policy, leans_deg: np.ndarray) -> np.ndarray:
    robot, count = policy.robot, len(leans_deg)
    simulator = Simulator(robot, draw_worlds(robot, named_ranges(robot, "usual"), count, 1))
    controller, armed_s = Controller.load(policy, count), np.zeros(count)
    for time_s in np.arange(-0.5, 5, robot.control.period_s):
        for index in range(count if 0 <= time_s <= 0.3 else 0):
            lean, lift = np.array([np.radians(leans_deg[index]), robot.wheels.track_m]) * time_s / 0.3
            simulator.hold(lean, lift, robots=np.array([index]))
        simulator.step(controller.step(*simulator.sense()))
        armed_s[controller.armed] = time_s
    return np.where(controller.armed, np.inf, armed_s)


def main() -> None:
    policy = load_policy(*sys.argv[1:])
    for worlds, push in (("usual", 0.0), ("usual", 0.4), ("usual", 0.8), ("hard", 0.4)):
        free, supervised = (drive_hard(policy, worlds, push, supervised) for supervised in (False, True))
        cut_off = (free & ~supervised).sum()
        print(f"{worlds} worlds, pushes to {push} × top speed: cut off {cut_off} of {free.sum()}")
    leans = np.concatenate([np.linspace(-30, -3, 20), np.linspace(3, 30, 20)])
    noticed = np.sort(seconds_to_notice_a_lift(policy, leans))
    print(f"lifted at 3° to 30°: {np.isfinite(noticed).sum()} of {len(leans)} cut off within 5 s, ", end="")
    print(f"median {np.median(noticed):.2f} s, slowest {noticed[np.isfinite(noticed)].max(initial=0):.2f} s")


if __name__ == "__main__":
    main()
