"""The speed of lock-step on the virtual board, its latency in real time, and with --soak a million steps."""

import statistics
import sys
import time

from teeter.hil.api import run_hil
from teeter.hil.bench import Bench
from teeter.hil.closed_loop import drive_course
from teeter.hil.real_time import RealTimeBench, check_real_time
from teeter.hil.rig import Rig
from teeter.hil.virtual_board import connect
from teeter.training.policy import Policy, load_policy

TARGET_FACTOR = 20
SECONDS = 10


def lock_step(policy: Policy) -> bool:
    with connect(policy.program, "virtual") as link:
        rig = Rig(link)
        factors = sorted(SECONDS / drive_course(Bench(rig, policy), SECONDS) for _ in range(9))
        median = statistics.median(factors)
        print(f"lock-step: {median:.1f}× real time ({factors[0]:.1f} to {factors[-1]:.1f})")
        paced = RealTimeBench(rig, policy)
        print(check_real_time(paced, drive_course(paced, SECONDS)))
    return median >= TARGET_FACTOR


def soak(policy: Policy) -> bool:
    began = time.perf_counter()
    report = run_hil(policy, "virtual", steps=1_000_000, sanitize=True, faults=True)
    print(report, report["replay"].figures, f"{time.perf_counter() - began:.0f} s", sep="\n")
    return report.passed


if __name__ == "__main__":
    sys.exit(not (soak if "--soak" in sys.argv else lock_step)(load_policy()))
