"""The worlds of a phase, with ranges that widen while the policy succeeds at their edges."""

import numpy as np

from teeter.training.recipe import Phase, Recipe
from teeter.training.robot import Robot
from teeter.training.worlds import PARAMETERS, Ranges, as_worlds, full_ranges, sample

EDGE_SHARE = 0.5  # of episodes that put one parameter at an edge, while any edge can still move
EDGE_TRIALS = 8  # episodes behind each decision
WIDEN_AT, NARROW_BELOW = 0.85, 0.5  # share of them survived
NOTCHES = 4  # from the first range to the widest
NO_EDGE = -1

_WHOLE = np.array([parameter.whole for parameter in PARAMETERS.values()])


class WorldSampler:
    """`notches` says how far each low and high edge has moved, and is all that a checkpoint needs."""

    def __init__(self, robot: Robot, recipe: Recipe, phase: Phase) -> None:
        def bounds(ranges: Ranges) -> np.ndarray:
            return np.array(list(full_ranges(robot, ranges).values()), np.float64)

        own = recipe.ranges_of(robot, phase)
        self._first = bounds(own)
        widest = bounds(own | recipe.ranges_of(robot, phase.widen_to)) if phase.widen_to else self._first
        self._room = np.clip(widest - self._first, [-np.inf, 0], [0, np.inf])
        self._edges = np.flatnonzero(self._room)
        self._others = [bounds(recipe.ranges_of(robot, group)) for group in phase.also]
        shares = [group.share for group in phase.also]
        self._thresholds = np.cumsum([1 - sum(shares), *shares])[:-1]
        self.notches = np.zeros(self._room.size, np.int64)
        self._trials, self._survived = np.zeros((2, self._room.size), np.int64)

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The phase's own ranges, as far as they have widened."""
        return {
            name: (low, high) for name, (low, high) in zip(PARAMETERS, self._bounds().tolist(), strict=True)
        }

    def forget_trials(self) -> None:
        self._trials[:] = self._survived[:] = 0

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Worlds, and the edge that each one tests."""
        group = np.searchsorted(self._thresholds, rng.random(count))
        bounds = np.array([self._bounds(), *self._others])[group]
        quantiles, edges = rng.random((count, len(PARAMETERS))), np.full(count, NO_EDGE)
        if len(self._edges):
            testing = np.flatnonzero((group == 0) & (rng.random(count) < EDGE_SHARE))
            edges[testing] = rng.choice(self._edges, len(testing))
            quantiles[testing, edges[testing] // 2] = edges[testing] % 2
        return as_worlds(sample(bounds[..., 0], bounds[..., 1], quantiles, _WHOLE)), edges

    def record(self, edges: np.ndarray, survived: np.ndarray) -> None:
        for edge, success in zip(edges[edges != NO_EDGE], survived[edges != NO_EDGE], strict=True):
            self._trials[edge] += 1
            self._survived[edge] += success
            if self._trials[edge] == EDGE_TRIALS:
                rate = self._survived[edge] / EDGE_TRIALS
                move = 1 if rate >= WIDEN_AT else -1 if rate < NARROW_BELOW else 0
                self.notches[edge] = np.clip(self.notches[edge] + move, 0, NOTCHES)
                self._trials[edge] = self._survived[edge] = 0

    def _bounds(self) -> np.ndarray:
        moved = self._room * self.notches.reshape(-1, 2) / NOTCHES
        return self._first + np.where(_WHOLE[:, None], np.trunc(moved), moved)
