"""The closed loop against the clock: the simulated robot does not wait for an answer that is late."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from teeter.common.checks import Check
from teeter.hil.bench.lock_step import Bench
from teeter.hil.checks.closed_loop import check_balance


class RealTimeBench(Bench):
    MAY_OVERLAP = False  # so that a round trip is timed alone

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.latencies_s: list[float] = []
        self._due = time.perf_counter()

    def exchange(self) -> bytes:
        time.sleep(max(self._due - time.perf_counter(), 0))
        sent = time.perf_counter()
        payload = super().exchange()
        self.latencies_s.append(time.perf_counter() - sent)
        missed = int(self.latencies_s[-1] / self.period_s)
        for _ in range(missed):
            self.simulate()
        self._due = max(self._due + (1 + missed) * self.period_s, sent)
        return payload


def check_real_time(bench: RealTimeBench, wall_s: float) -> Check:
    """Latency is the whole round trip, this computer and the cable included. It is not the chip's time."""
    balance, latencies_ms = check_balance(bench, wall_s), 1e3 * np.array(bench.latencies_s)
    missed = int((latencies_ms > 1e3 * bench.period_s).sum())
    p50, p90, p99, worst = np.percentile(latencies_ms, (50, 90, 99, 100))
    summary = (
        f"{balance.summary}; round trip from this computer {p50:.2f} ms median, {p90:.2f} at 90%, "
        f"{p99:.2f} at 99%, {worst:.2f} worst; {missed:,} of {len(latencies_ms):,} deadlines missed"
    )
    latency = {"p50": p50, "p90": p90, "p99": p99, "max": worst}
    figures = {"latency_ms": latency, "missed_deadlines": missed, "periods": len(latencies_ms)}
    return replace(balance, name="real time", summary=summary, figures=figures)
