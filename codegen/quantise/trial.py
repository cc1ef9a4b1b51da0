"""Run a computation in NumPy on the calibration's rows, and on rows many times as large."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from teeter.codegen.computation.interpret import Machine
from teeter.codegen.computation.memory import FLOAT, Buffer
from teeter.codegen.computation.steps import Computation, Dense
from teeter.codegen.quantise.weights import Layer
from teeter.codegen.scales import Ranges, ranges_of, scales_of
from teeter.common.errors import InputError

_ROWS, _FEWEST_ROWS = 1000, 100  # in each band
_MOST_VALUES = 2**24  # inside the computation, over the rows of one band
_SEQUENCE = 50  # rows between resets of a model with state
_GROWTH = 16
_SHARES_GROWN = (0, 1, 0.15)  # of the features, in each band


class Trial:
    """What a float computation does in three bands: as calibrated, with all features grown, and with some."""

    def __init__(self, computation: Computation, records: np.ndarray, limit: float) -> None:
        length = _SEQUENCE if computation.ports.state else 1
        values = sum(step.target.positions.size for step in computation.steps)
        most = min(max(_MOST_VALUES // values, _FEWEST_ROWS), _ROWS) // length
        calm = _evenly(np.resize(records, (-(-len(records) // length), length)), most)
        random = np.random.default_rng(0)
        self._sequences = np.vstack([_grown(calm, computation, share, random) for share in _SHARES_GROWN])
        written = dict.fromkeys(step.target.buffer for step in computation.steps)
        self._judged = [x.view() for x in written if x.role == "port" and x.type == FLOAT]
        self._judged += [x.view for x in computation.ports.scores if x.view and x.view.buffer.type == FLOAT]
        seen = defaultdict[Dense, list[np.ndarray]](list)

        def note(step: Dense, machine: Machine) -> None:
            rows = _by_band(machine.read(step.source), step.weights.shape[1])
            seen[step].append(_evenly(rows, _ROWS // length))

        self._expected = self._run(computation, note)
        self._scales = self._scales_in(computation, limit)
        self.layers = {step: _layer(step, np.concatenate(rows)) for step, rows in seen.items()}

    def error(self, computation: Computation) -> float:
        """The worst difference from the float computation, as a share of that element's range in its band."""
        with np.errstate(all="ignore"):
            errors = np.abs(self._run(computation) - self._expected) / self._scales
        return float(errors.max(initial=0, where=np.isfinite(errors)))

    def _scales_in(self, computation: Computation, limit: float) -> np.ndarray:
        """As parity has them: state and scores matter only through the outputs."""
        outputs = {port.identifier for port in computation.ports.outputs}
        scales, least = list[np.ndarray](), np.zeros(1)
        edges = np.cumsum([view.positions.size for view in self._judged], dtype=int)
        for band in self._expected.swapaxes(0, 1):
            middles, widths = ranges_of(band)
            for view, part in zip(self._judged, np.split(widths, edges), strict=False):
                if view.buffer.name not in outputs:
                    part[...] = np.maximum(part, np.median(part))
            least = least if scales else widths
            scales.append(scales_of(band, Ranges(middles, np.maximum(widths, least)), limit))
        # A choice held in a float is judged by its scores, as a near tie may fall either way.
        choices = (self._expected == np.round(self._expected)).all(axis=(0, 1))
        return np.where(choices, np.inf, np.stack(scales, axis=1))

    def _run(
        self, computation: Computation, watch: Callable[[Dense, Machine], None] | None = None
    ) -> np.ndarray:
        """The float results and scores, by row, band and element."""
        machine, results = Machine(len(self._sequences)), []
        for moment in self._sequences.T:
            for port in computation.ports.inputs:
                buffer = Buffer(port.type, port.size, "port", port.identifier)
                machine.contents(buffer)[...] = moment[port.identifier].T
            for step in computation.steps:
                if watch and isinstance(step, Dense):
                    watch(step, machine)
                with np.errstate(all="ignore"):
                    machine.run(step)
            values = [machine.read(view).reshape(-1, len(moment)) for view in self._judged]
            table = np.vstack(values or [np.zeros((1, len(moment)))], dtype=np.float64)
            results.append(_by_band(table, len(table)))
        return np.concatenate(results)


def _by_band(values: np.ndarray, width: int) -> np.ndarray:
    """What a machine holds, by row, band and element."""
    return np.moveaxis(values, -1, 0).reshape(len(_SHARES_GROWN), -1, width).swapaxes(0, 1)


def _layer(step: Dense, seen: np.ndarray) -> Layer:
    calm, larger = seen[:, 0], seen[:, 1:].reshape(-1, seen.shape[-1])
    if not all(np.isfinite(x).all() for x in (step.weights, step.bias, calm)):
        raise InputError("the model's own values are not finite on the calibration's observations")
    tables = step.weights, step.bias, calm, larger[np.isfinite(larger).all(axis=1)]
    return Layer(*(table.astype(np.float64) for table in tables))


def _grown(
    band: np.ndarray, computation: Computation, share: float, random: np.random.Generator
) -> np.ndarray:
    grown = band.copy()
    for port in (port for port in computation.ports.inputs if port.continuous):
        values = grown[port.identifier]
        middle, chosen = np.median(values, axis=(0, 1)), random.random((len(band), 1, port.size)) < share
        with np.errstate(over="ignore"):
            values[...] = np.where(chosen, middle + _GROWTH * (values - middle), values)
    return grown


def _evenly(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)]
