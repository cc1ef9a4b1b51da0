"""A study's runs, side by side in worker processes."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker

import loky

from teeter.common import defaults
from teeter.common.errors import TeeterError
from teeter.common.progress import console, progress
from teeter.training.evaluation.workers import as_finished
from teeter.training.study.definition import Study
from teeter.training.study.run import Run, complete


def complete_all(runs: list[Run], study: Study, jobs: int | None) -> None:
    if not runs:
        return
    # Workers ignore Ctrl-C, and are killed from here; their checkpoints are written whole or not at all.
    pool = loky.ProcessPoolExecutor(
        min(jobs or min(loky.cpu_count(), defaults.STUDY_MOST_JOBS), len(runs)),
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
    )
    try:
        with progress("Training and testing", len(runs)) as show:
            with _ctrl_c_held_back():
                futures = {pool.submit(complete, run, study): run for run in runs}
            for done, future in enumerate(as_finished(futures), 1):
                future.result()
                show(completed=done)
                console.print(
                    f"Run {done} of {len(runs)}: {futures[future].range_set}, seed {futures[future].seed}"
                )
    except loky.BrokenProcessPool:
        raise TeeterError(
            "a training process died, perhaps for lack of memory; --resume with fewer --jobs"
        ) from None
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Workers inherit the mask, so Ctrl-C cannot reach them before their initializer. Windows has none."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            resource_tracker.ensure_running()  # starting it later would clear the mask
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield
