"""The hardware-in-the-loop tests."""

from dataclasses import dataclass

from teeter.common.checks import Check, Report
from teeter.firmware.protocol import PLATFORMS
from teeter.hil.bench import Bench
from teeter.hil.closed_loop import check_closed_loop, drive_course
from teeter.hil.link import Link, LinkError
from teeter.hil.replay import check_replay
from teeter.hil.rig import Rig, check_identity
from teeter.hil.timing import check_timing
from teeter.hil.virtual_board import connect
from teeter.training.policy import Policy
from teeter.training.robot import Robot


@dataclass(frozen=True)
class Options:
    replay_steps: int = 4000
    seconds: float = 10.0  # of the closed loop
    seed: int = 0
    wired_as: Robot | None = None  # the simulated robot's signs and channels; else as trained
    sanitize: bool = False


def run_hil(policy: Policy, port: str = "virtual", options: Options | None = None) -> Report:
    """`port` is a serial port, a pyserial URL, `virtual` or `xtensa`. The last two need no board."""
    options = options or Options()
    with connect(policy.program, port, options.sanitize) as link:
        return run_on_link(policy, link, options)


def run_on_link(policy: Policy, link: Link, options: Options) -> Report:
    """A board that falls silent fails the check in hand, and the finished ones are kept."""
    report, stage = Report(), "handshake"
    try:
        rig = Rig(link)
        report.checks.append(check_identity(rig.identity, policy.program, "hil"))
        if not report.passed:
            return report
        stage = "replay"
        report.checks.append(check_replay(rig, policy, options.replay_steps, options.seed))
        stage = "closed loop"
        bench = Bench(rig, policy, options.wired_as, seed=options.seed)
        report.checks.append(check_closed_loop(bench, drive_course(bench, options.seconds)))
        if rig.identity["platform"] == PLATFORMS["chip"]:
            report.checks.append(check_timing(rig, policy.robot.control.period_s))
    except LinkError as error:
        report.checks.append(Check(stage, False, str(error), "computed"))
    return report
