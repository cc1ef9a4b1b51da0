"""The cycle model: an in-order core that starts an instruction once its operands are ready."""

from collections.abc import Iterable
from typing import NamedTuple

Pending = frozenset[tuple[str, int]]  # registers still being computed, and the cycles that each needs yet


class Timing(NamedTuple):
    """An instruction holds the core for `issue` cycles; its result is ready `latency` after it starts."""

    result: str | None
    sources: tuple[str, ...]
    issue: float = 1
    latency: float = 1
    instructions: int = 1


def run_block(block: Iterable[Timing], pending: Pending = frozenset()) -> tuple[float, Pending]:
    """The cycles that straight-line code takes, and what it leaves unfinished."""
    ready: dict[str, float] = dict(pending)
    now: float = 0
    for instruction in block:
        now = max([now, *(ready.get(source, 0) for source in instruction.sources)])
        if instruction.result:
            ready[instruction.result] = now + instruction.latency
        now += instruction.issue
    return now, frozenset((name, round(time - now)) for name, time in ready.items() if time > now)
