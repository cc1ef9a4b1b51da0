"""Trials side by side in threads. MuJoCo and the C core run without Python's lock, so the cores stay busy."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, Self, TypeVar

import numpy as np

from teeter.training.evaluation.trial import Subject
from teeter.training.simulator import available_cores

MOST_WORKERS = 4  # beyond this they would queue for Python's lock; further cores go to MuJoCo's threads

T = TypeVar("T")


class Workers:
    """Leaving the context, by an error or Ctrl-C too, ends every governed trial within one period."""

    def __init__(self, on_done: Callable[[], None]) -> None:
        count = min(available_cores(), MOST_WORKERS)
        self._pool, self._threads = ThreadPoolExecutor(count), math.ceil(available_cores() / count)
        self._on_done = on_done
        self._stopping, self._acting = threading.Event(), threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._pool.shutdown(cancel_futures=True)

    def govern(self, subject: Subject) -> Subject:
        def actor(observations: np.ndarray) -> np.ndarray:
            if self._stopping.is_set():
                raise CancelledError
            with self._acting:  # a compiled actor may keep its scratch space in static memory
                return subject.actor(observations)

        return replace(subject, actor=actor, threads=self._threads)

    def submit(self, job: Callable[..., T], *arguments: Any) -> Future[T]:
        future = self._pool.submit(job, *arguments)
        future.add_done_callback(lambda _: self._on_done())
        return future
