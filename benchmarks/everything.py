"""Time every command, in a new process with an empty build cache, on a terminal.

python benchmarks/everything.py                       # over an hour on two cores, mostly one study
python benchmarks/everything.py compile --size usual  # the jobs with that word in their names
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
from tabulate import tabulate

from waiting.jobs import JOBS, SERVING, SIZES, Job
from waiting.terminal import Watched

# At the usual size.
TARGETS_S = {"teeter --help": 0.2, "teeter compile": 2, "teeter evaluate --short": 15, "teeter evaluate": 60}
LONGEST_SILENCE_S = 2.0


def misses(job: Job, size: int, seen: Watched) -> Iterator[str]:
    if seen.status != 0 and SERVING not in seen.screen:
        yield f"it ended with status {seen.status}: {seen.screen[-400:]}"
    if size == 0 and seen.seconds > TARGETS_S.get(job.name, seen.seconds):
        yield f"it took {seen.seconds:.2f} s, not {TARGETS_S[job.name]} s"
    if seen.longest_silence_s > LONGEST_SILENCE_S and job.is_command:
        yield f"it showed nothing for {seen.longest_silence_s:.1f} s"


def time_job(job: Job, sizes: list[int], problems: list[str]) -> dict[str, str]:
    row = {"": job.name, "Grows in": job.grows_in} | {SIZES[size].capitalize(): "" for size in sizes}
    silence_s = 0.0
    for size in (size for size in sizes if size < len(job.values)):
        with tempfile.TemporaryDirectory() as folder:
            seen = job.run(size, Path(folder))
        seconds = seen.pressed_at_s or seen.seconds
        row[SIZES[size].capitalize()] = f"{seconds:.{2 if seconds < 1 else 1}f} s, {seen.peak_mb:,.0f} MB"
        silence_s = max(silence_s, seen.longest_silence_s)
        problems += [f"{job.name}, {SIZES[size]}: {miss}" for miss in misses(job, size, seen)]
    return row | {"Longest silence": f"{silence_s:.1f} s"}


@click.command(help=__doc__)
@click.argument("words", nargs=-1)
@click.option("--size", "sizes", type=click.Choice(SIZES), multiple=True, default=SIZES)
def main(words: tuple[str, ...], sizes: tuple[str, ...]) -> None:
    jobs = [job for job in JOBS if not words or any(word in job.name for word in words)]
    chosen = [SIZES.index(size) for size in sizes]
    rows = []
    problems: list[str] = []
    for job in jobs:
        rows.append(time_job(job, chosen, problems))
        print(*rows[-1].values(), sep=" | ", file=sys.stderr, flush=True)
    print(tabulate(rows, "keys", "github"), *problems, sep="\n")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
