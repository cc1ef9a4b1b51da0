"""The observations that a model is calibrated on, and the values that they lead to inside it."""

from collections.abc import Mapping

import numpy as np

from teeter.codegen.interface import Interface, input_record
from teeter.codegen.interpret import Machine
from teeter.codegen.memory import Buffer
from teeter.codegen.program import Dense, Program
from teeter.common.errors import InputError

# One row for each observation: a table with all inputs side by side, or a table for each input by name.
Observations = np.ndarray | Mapping[str, np.ndarray]

FEWEST_OBSERVATIONS = 100
_SEQUENCE = 100  # consecutive rows that a recurrent model sees between resets
_SAMPLES_AT_ONCE = 1024


def as_records(observations: Observations, interface: Interface) -> np.ndarray:
    ports = interface.inputs
    if isinstance(observations, Mapping):
        if missing := [port.name for port in ports if port.name not in observations]:
            raise InputError(
                f"the calibration has no array for input {missing[0]!r}; it has {list(observations)}"
            )
        tables = [_table(observations[port.name], port.size) for port in ports]
    else:
        sizes = np.cumsum([port.size for port in ports])
        tables = np.split(_table(observations, sizes[-1]), sizes[:-1], axis=1)
    if len({len(table) for table in tables}) > 1:
        raise InputError("the calibration's arrays have different numbers of rows")
    if all((table == table[0]).all() for table in tables):
        raise InputError("the calibration's rows are all the same; record the policy at work")
    records = np.zeros(len(tables[0]), input_record(interface))
    for port, table in zip(ports, tables, strict=True):
        records[port.identifier] = table
    if interface.state:
        records["restart"][::_SEQUENCE] = 1
    return records


def _table(values: np.ndarray, width: int) -> np.ndarray:
    values = np.atleast_1d(values)
    if values.dtype.kind not in "biuf":
        raise InputError(f"the calibration holds {values.dtype}, not numbers")
    if values.size != len(values) * width:
        raise InputError(f"the calibration has shape {list(values.shape)}; it needs rows of {width} values")
    if len(values) < FEWEST_OBSERVATIONS:
        raise InputError(f"the calibration has {len(values)} rows; it needs at least {FEWEST_OBSERVATIONS}")
    table = values.reshape(len(values), width)
    if not (usable := (np.abs(table) <= np.finfo(np.float32).max).all(axis=1)).all():
        raise InputError(f"observation {usable.argmin() + 1} of the calibration is not finite")
    return table


class Peaks:
    """The largest magnitude that each dense layer's inputs and outputs reach, by feature."""

    def __init__(self, program: Program, records: np.ndarray) -> None:
        layers = [step for step in program.steps if isinstance(step, Dense)]
        self.inputs = {layer: np.zeros(layer.weights.shape[1]) for layer in layers}
        self.outputs = {layer: np.zeros(layer.weights.shape[0]) for layer in layers}
        length = _SEQUENCE if program.interface.state else 1
        sequences = np.resize(records, (-(-len(records) // length), length))
        for start in range(0, len(sequences), _SAMPLES_AT_ONCE):
            batch = sequences[start : start + _SAMPLES_AT_ONCE]
            machine = Machine(len(batch))
            for moment in batch.T:
                for port in program.interface.inputs:
                    buffer = Buffer(port.type, port.size, "port", port.identifier)
                    machine.contents(buffer)[...] = moment[port.identifier].T
                for step in program.steps:
                    machine.run(step)
                    if isinstance(step, Dense):
                        self._note(step, machine)

    def _note(self, layer: Dense, machine: Machine) -> None:
        for peaks, view in ((self.inputs[layer], layer.source), (self.outputs[layer], layer.target)):
            seen = np.abs(machine.read(view)).max(axis=-1).reshape(-1, len(peaks)).max(axis=0)
            if not np.isfinite(seen).all():
                raise InputError("the model's own values are not finite on the calibration's observations")
            np.maximum(peaks, seen, out=peaks)
