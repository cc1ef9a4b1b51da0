"""Time every command and public call, in a new process with an empty build cache, on a terminal.

python benchmarks/everything.py                       # 80 minutes on two cores, half of it one study
python benchmarks/everything.py compile --size small  # the jobs with that word in their names
python benchmarks/everything.py --ctrl-c 10           # interrupt each command at ten moments instead
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
from tabulate import tabulate

from waiting.interruption import faults_of
from waiting.jobs import JOBS, SERVING, SIZES, Job, make_inputs
from waiting.terminal import Watched

# Up to the usual size.
TARGETS_S = {"teeter --help": 0.2, "teeter compile": 2, "teeter evaluate --short": 15, "teeter evaluate": 60}
LONGEST_SILENCE_S = 2.0


def misses(job: Job, size: int, seen: Watched) -> Iterator[str]:
    if seen.status not in (0, job.may_fail) and SERVING not in seen.screen:
        yield f"it ended with status {seen.status}: {seen.screen[-400:]}"
    if size < 2 and seen.seconds > TARGETS_S.get(job.name, seen.seconds):
        yield f"it took {seen.seconds:.2f} s, not {TARGETS_S[job.name]} s"
    if seen.longest_silence_s > LONGEST_SILENCE_S and not job.loops:
        yield f"it showed nothing for {seen.longest_silence_s:.1f} s"


def time_job(job: Job, sizes: list[int], made: Path, problems: list[str]) -> dict[str, str]:
    row = {"": job.name, "Grows in": job.grows_in} | {SIZES[size].capitalize(): "" for size in sizes}
    silence_s = 0.0
    for size in (size for size in sizes if size < len(job.values)):
        with tempfile.TemporaryDirectory() as folder:
            seen = job.run(size, made, Path(folder))
        seconds = seen.pressed_at_s or seen.seconds
        row[SIZES[size].capitalize()] = f"{seconds:.{2 if seconds < 1 else 1}f} s, {seen.peak_mb:,.0f} MB"
        silence_s = max(silence_s, seen.longest_silence_s)
        problems += [f"{job.name}, {SIZES[size]}: {miss}" for miss in misses(job, size, seen)]
    return row | {"Longest silence": f"{silence_s:.1f} s"}


def interrupt_job(job: Job, moments: int, made: Path, problems: list[str]) -> dict[str, str]:
    """On its small input. Each time, the command is then run again to its end in the same folder."""
    with tempfile.TemporaryDirectory() as folder:
        whole_s = job.run(0, made, Path(folder)).seconds
    stops_s = []
    for at_s in (whole_s * (moment + 1) / (moments + 1) for moment in range(moments)):
        with tempfile.TemporaryDirectory() as name:
            seen = job.run(0, made, folder := Path(name), lambda seconds, _, at_s=at_s: seconds > at_s)
            if seen.pressed_at_s is None or seen.status == 0:  # it had finished
                continue
            stops_s.append(seen.seconds - seen.pressed_at_s)
            faults = list(faults_of(seen, folder))
            again = job.run(0, made, folder)
            if "add --resume" in again.screen:
                again = job.run(0, made, folder, None, "--resume")
            if "already exists" not in again.screen:  # a recording or a trial is never overwritten
                faults += [f"run again, {miss}" for miss in misses(job, 0, again) if "status" in miss]
            problems += [f"{job.name}, at {at_s:.2f} s: {fault}" for fault in faults]
    return {"": job.name, "Interruptions": str(len(stops_s)), "Slowest stop": f"{max(stops_s):.1f} s"}


@click.command(help=__doc__)
@click.argument("words", nargs=-1)
@click.option("--size", "sizes", type=click.Choice(SIZES), multiple=True, default=SIZES)
@click.option("--ctrl-c", "moments", type=click.IntRange(1))
def main(words: tuple[str, ...], sizes: tuple[str, ...], moments: int | None) -> None:
    jobs = [job for job in JOBS if not words or any(word in job.name for word in words)]
    if moments:
        jobs = [job for job in jobs if job.is_command and job.grows_in]
    chosen = [0] if moments else list(map(SIZES.index, sizes))
    rows, problems = [], list[str]()
    with tempfile.TemporaryDirectory() as made:
        make_inputs(jobs, chosen, Path(made))
        for job in jobs:
            if moments:
                rows.append(interrupt_job(job, moments, Path(made), problems))
            else:
                rows.append(time_job(job, chosen, Path(made), problems))
            print(*rows[-1].values(), sep=" | ", file=sys.stderr, flush=True)
    print(tabulate(rows, "keys", "github"), *problems, sep="\n")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
