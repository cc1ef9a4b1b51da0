"""The continuous inputs of records, as one table."""

import numpy as np

from teeter.codegen.computation.ports import Port, Ports


def features(records: np.ndarray, ports: Ports) -> np.ndarray:
    """The continuous inputs, side by side in float64."""
    return np.hstack([np.zeros((len(records), 0)), *(records[x.identifier] for x in continuous(ports))])


def feature_names(ports: Ports) -> list[str]:
    return [f"{port.name!r}[{i}]" for port in continuous(ports) for i in range(port.size)]


def with_features(records: np.ndarray, ports: Ports, values: np.ndarray) -> np.ndarray:
    copy = records.copy()
    for port, part in by_port(values, ports):
        copy[port.identifier] = part
    return copy


def by_port(values: np.ndarray, ports: Ports) -> list[tuple[Port, np.ndarray]]:
    inputs = continuous(ports)
    ends = np.cumsum([port.size for port in inputs], dtype=int)
    return list(zip(inputs, np.split(values, ends, axis=1), strict=False))


def continuous(ports: Ports) -> list[Port]:
    return [port for port in ports.inputs if port.continuous]
