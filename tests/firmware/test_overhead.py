"""The budget's figure for the rest of the firmware covers what the firmware really executes."""

import numpy as np

from emulation.xtensa import XTENSA
from support import require_tools
from teeter.firmware import images, protocol
from teeter.firmware.fitted_parts import OVERHEAD
from teeter.hil.checks.replay import record_episodes
from teeter.training.policy.loading import load_policy


def test_the_core_takes_no_more_cycles_than_the_budget_allows():
    require_tools(*XTENSA.tools)
    policy = load_policy()
    steps = next(record_episodes(policy, 12, seed=0))
    steps["sequence"] = np.arange(len(steps))
    elf, stream = XTENSA.build(images.hil_sources(policy.program)), protocol.encode("step", steps)
    periods, actors = (XTENSA.trace(elf, name, stream) for name in ("teeter_robot_tick", "actor_forward"))
    worst = max(period.cycles - actor.cycles for period, actor in zip(periods, actors, strict=True))
    assert 0 < worst <= OVERHEAD.cycles, worst
