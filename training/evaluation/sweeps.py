"""Success as one parameter, or a pair, is taken past its ranges while the others stay usual."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from teeter.training.evaluation.course import PROBE_S, Course, model_name
from teeter.training.simulation.subject import Subject
from teeter.training.simulation.trial import run_episodes
from teeter.training.worlds import PARAMETERS, Ranges

CURVE_POINTS, CURVE_SHARE = 7, 0.06  # values, and the share of the scope's worlds at each
MAP_POINTS, MAP_SHARE = 5, 0.05

# These act only through another parameter, which is set so that they can show.
COMPANIONS = {
    "slope_direction_deg": ("slope_deg", 5.0),
    "push_s": ("push", 0.6),
    "pushes_per_s": ("push", 0.6),
    "push": ("pushes_per_s", 1.0),
}


@dataclass(frozen=True)
class Sweep:
    """`upright` and `speed_error_m_s` have an axis for each parameter in `values`."""

    values: dict[str, np.ndarray]
    trials: int
    upright: np.ndarray
    speed_error_m_s: np.ndarray
    model: str


def sweep_values(name: str, covered: Ranges, usual: Ranges, points: int) -> np.ndarray:
    """Well past the covered range on both sides, within what can be simulated. Scale factors go by ratios."""
    parameter, (low, high) = PARAMETERS[name], covered[name]
    margin = (
        max((high - low) / 2, 3 * np.ptp(usual.get(name, 0))) or (parameter.highest - parameter.lowest) / 3
    )
    top = min(high + margin, parameter.highest)
    if parameter.lowest > 0:
        return np.geomspace(max(low / 3, parameter.lowest), top, points)
    values = np.linspace(max(low - margin, parameter.lowest), top, points)
    return np.unique(values.round()) if parameter.whole else values


def run_sweeps(
    subject: Subject, course: Course, groups: Sequence[Sequence[str]], covered: Ranges, drive: bool
) -> list[Sweep]:
    """One sweep for each group, which are all single parameters or all pairs, in one simulator."""
    if not groups:
        return []
    points, share = (CURVE_POINTS, CURVE_SHARE) if len(groups[0]) == 1 else (MAP_POINTS, MAP_SHARE)
    trials, usual = course.scope.count(share), course.ranges("usual")
    axes = [{name: sweep_values(name, covered, usual, points) for name in group} for group in groups]
    grids = [np.meshgrid(*values.values(), np.arange(trials), indexing="ij") for values in axes]
    rows = np.concatenate([grid[-1].ravel() for grid in grids])
    episodes = course.episodes({"usual": trials}, "validation", PROBE_S, drive).take(rows)
    starts = np.cumsum([grid[0].size for grid in grids])[:-1]
    for group, grid, worlds in zip(groups, grids, np.split(episodes.worlds, starts), strict=True):
        companions = dict(COMPANIONS[name] for name in group if name in COMPANIONS)
        for name, value in (companions | dict(zip(group, grid, strict=False))).items():
            worlds[name] = np.ravel(value)

    outcome = run_episodes(subject, episodes, course.scope.fine)
    errors = np.ma.masked_where(~outcome.upright, outcome.settled_error[:, 0])
    sweeps = []
    for values, grid, own in zip(axes, grids, np.split(np.arange(len(rows)), starts), strict=True):
        cells = own.reshape(grid[0].shape)
        error = np.ma.median(errors[cells], axis=-1).filled(np.nan)
        upright = outcome.upright[cells].sum(axis=-1)
        sweeps.append(Sweep(values, trials, upright, error, model_name(course.scope.fine)))
    return sweeps
