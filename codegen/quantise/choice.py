"""Choose each layer's width: the one asked for, or the next wider where a trial shows that it needs more."""

import math

import numpy as np

from teeter.codegen.computation.steps import Computation, Dense
from teeter.codegen.quantise.bulk import bulk_of
from teeter.codegen.quantise.layers import Rewriter
from teeter.codegen.quantise.trial import Trial
from teeter.codegen.quantise.weights import INT8, INT16, SPLIT
from teeter.codegen.scales import TOLERANCES

_WIDTHS = {"int8": (INT8, INT16), "int16": (INT16, SPLIT)}
_AIM = 0.5  # of the limit: the trial has few rows, and the worst of more is worse
_MOST_WIDENED = {"int8": 0.5, "int16": 1}  # of the weights: int8 is asked for to save memory
_MOST_GROUPS = 8


def quantise(
    computation: Computation, records: np.ndarray, precision: str, tolerance: float | None
) -> tuple[Computation, tuple[str, ...]]:
    """The computation in integers, and the layers made wider than `precision` to meet `tolerance`."""
    bulk, far = bulk_of(records, computation.ports)
    trials = [
        Trial(computation, rows, TOLERANCES[precision]) for rows in ([bulk, records] if far else [bulk])
    ]
    aim, (asked, wider) = _AIM * (tolerance or TOLERANCES[precision]), _WIDTHS[precision]
    rewriter, widths = Rewriter(computation, trials[0].layers), dict.fromkeys(trials[0].layers, asked)

    def error(candidate: Computation) -> float:
        return max(trial.error(candidate) for trial in trials)

    result = rewriter.with_widths(widths)
    if not widths or error(result) <= aim:
        return result, ()

    # Each group's harm is the error with it alone in integers. Harms add as squares.
    layers, size = list(widths), math.ceil(len(widths) / _MOST_GROUPS)
    groups = [tuple(layers[start : start + size]) for start in range(0, len(layers), size)]
    harms = {x: error(rewriter.with_widths(dict.fromkeys(x, asked))) ** 2 for x in groups}
    room = _MOST_WIDENED[precision] * _weights(tuple(layers))
    for group in sorted(groups, key=lambda group: -harms[group] / _weights(group)):
        if _weights(group) <= room and all(wider.suits(x.weights.shape[1]) for x in group):
            room -= _weights(group)
            del harms[group]
            widths |= dict.fromkeys(group, wider)
            if harms and sum(harms.values()) <= aim**2 and error(rewriter.with_widths(widths)) <= aim:
                break
    return rewriter.with_widths(widths), tuple(x.description for x in layers if widths[x] == wider)


def _weights(layers: tuple[Dense, ...]) -> int:
    return sum(layer.weights.size for layer in layers)
