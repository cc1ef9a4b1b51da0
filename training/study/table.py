"""A study's results, pooled over seeds."""

from dataclasses import dataclass
from statistics import median

import numpy as np
from tabulate import tabulate

from teeter.training.evaluation.intervals import Rate
from teeter.training.study.run import Result

HEADINGS = (
    "Ranges",
    "Upright on the target",
    "Each seed",
    "Upright in hard worlds",
    "Each seed",
    "Speed error, target",
    "Speed error, nominal",
)


@dataclass(frozen=True)
class Row:
    """A seed whose training failed counts as falling in every trial."""

    range_set: str
    upright: dict[str, Rate]
    upright_by_seed: dict[str, list[int]]
    speed_error_by_seed: dict[str, list[float]]  # of the seeds that stood at all

    @classmethod
    def of(cls, range_set: str, results: list[Result], trials: int) -> "Row":
        counts = {name: [result.upright.get(name, 0) for result in results] for name in ("target", "hard")}
        pooled = {name: Rate.of(np.arange(trials) < np.c_[each]) for name, each in counts.items()}
        errors = {
            name: [result.speed_error[name] for result in results if name in result.speed_error]
            for name in ("target", "nominal")
        }
        return cls(range_set, pooled, counts, errors)

    def cells(self) -> list[str]:
        cells = [self.range_set]
        for name, rate in self.upright.items():
            cells += [str(rate), ", ".join(map(str, self.upright_by_seed[name]))]
        return cells + [
            f"{median(errors):.0%} ({100 * min(errors):.0f}–{max(errors):.0%})" if errors else "none stood"
            for errors in self.speed_error_by_seed.values()
        ]


def as_markdown(rows: list[Row]) -> str:
    return tabulate([row.cells() for row in rows], HEADINGS, "github", disable_numparse=True)
