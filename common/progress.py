"""Progress, on standard error so that `--json` output stays clean."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)

QUIET_S = 2.0


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Yields `update(advance=, completed=, total=, description=)`.

    A terminal gets a bar. A log or a notebook gets a line after QUIET_S, and then ever more rarely.
    """
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(
        *columns, console=console, transient=True, refresh_per_second=4, disable=not console.is_terminal
    ) as bar:
        task_id = bar.add_task(description, total=total)
        task, next_line_s = bar.tasks[0], QUIET_S

        def update(**changes: Any) -> None:
            nonlocal next_line_s
            bar.update(task_id, **changes)
            if bar.disable and not task.finished and (elapsed_s := task.elapsed or 0) >= next_line_s:
                next_line_s = max(elapsed_s + QUIET_S, 1.25 * elapsed_s)
                console.print(f"{task.description}: {task.percentage:.0f}%")

        yield update
