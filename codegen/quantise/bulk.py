"""A calibration without the far values, such as a sentinel, that would set every scale."""

import numpy as np

from teeter.codegen.computation.features import feature_names, features, with_features
from teeter.codegen.computation.ports import Ports

_FAR = 30  # times a feature's median distance from its middle; 20 deviations of a normal distribution
_HUGE = 100  # times that distance, or times one if that is more


def bulk_of(records: np.ndarray, ports: Ports) -> tuple[np.ndarray, list[str]]:
    """`records` with each far value replaced by a usual one of its feature, and those features' names."""
    table, random = features(records, ports), np.random.default_rng(0)
    middles, spreads = np.reshape([_usual(column) for column in table.T], (-1, 2)).T
    distances = np.abs(table - middles)
    far = distances > _FAR * spreads
    # Where most features swell together, a robot that mostly rests is at work, unless they are huge as well.
    together = far.sum(axis=1) > np.count_nonzero(np.ptp(table, axis=0)) / 2
    huge = (distances > _HUGE * np.maximum(spreads, 1)).any(axis=1)
    replaced = far & (huge | ~together)[:, None]
    columns = np.flatnonzero(replaced.any(axis=0))
    for column in columns:
        rows = replaced[:, column]
        table[rows, column] = random.choice(table[~far[:, column], column], rows.sum())
    names = feature_names(ports)
    return with_features(records, ports, table), [names[column] for column in columns]


def _usual(values: np.ndarray) -> tuple[float, float]:
    """A feature's middle, and its median distance from that."""
    middle = np.quantile(values, 0.5, method="lower")
    if spread := np.quantile(np.abs(values - middle), 0.5, method="lower"):
        return middle, spread
    # It mostly holds one value: a sentinel if the rest are smaller, or else a flag that may move by one.
    rest = values[values != middle]
    return _usual(rest) if rest.size and np.median(np.abs(rest)) < abs(middle) else (middle, 1)
