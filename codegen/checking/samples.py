"""Inputs that exercise a model: from calm to far past every clip, centred as its normaliser expects."""

from typing import NamedTuple

import numpy as np

from teeter.codegen.computation.affine import as_affine
from teeter.codegen.computation.expr import Expr
from teeter.codegen.computation.features import continuous, features, with_features
from teeter.codegen.computation.ports import Port, Ports, has_state, input_record
from teeter.codegen.computation.steps import Computation, Dense

SEQUENCE = 25  # steps between resets of a recurrent model
_CLASSES = 8  # the range of an integer input that the model does not bound


class Region(NamedTuple):
    """Where a model works, for each of its continuous features."""

    centre: np.ndarray
    spread: np.ndarray


def draw(
    computation: Computation,
    random: np.random.Generator,
    count: int,
    low: float,
    high: float,
    region: Region | None = None,
) -> np.ndarray:
    """Normal samples, each with a spread between `low` and `high` times the one that the model expects."""
    ports, (centre, spread) = computation.ports, region or normalised_region(computation)
    samples = np.zeros(count, input_record(ports))
    for port in (port for port in ports.inputs if not port.continuous):
        classes = 2 if port.dtype.kind == "b" else port.classes or _CLASSES
        samples[port.identifier] = random.integers(classes, size=(count, port.size))
    size, shape = np.exp(random.uniform(np.log(low), np.log(high), (count, 1))), (count, len(centre))
    # In every other sample only a few features are that large, as when one sensor saturates.
    calm = (random.random(shape) > 0.25) & (np.arange(count)[:, None] % 2 == 1)
    values = random.standard_normal(shape) * np.where(calm, np.minimum(size, 1), size)
    if ports.state:
        samples["restart"][::SEQUENCE] = 1
    return with_features(samples, ports, centre + spread * values)


def around(
    observations: np.ndarray, ports: Ports, random: np.random.Generator, count: int, stretch: float = 1
) -> np.ndarray:
    """`count` samples from `observations`, in order, each moved by a twentieth of their spread.

    They are then taken `stretch` times as far from the observations' median.
    """
    starts = random.integers(len(observations) - SEQUENCE + 1, size=-(-count // SEQUENCE))
    samples = observations[(starts[:, None] + np.arange(SEQUENCE)).ravel()]
    seen, chosen = features(observations, ports), features(samples, ports)
    moved = np.clip(chosen + random.normal(0, seen.std(axis=0) / 20, chosen.shape), seen.min(0), seen.max(0))
    if has_state(samples):
        samples["restart"][:, 0] = np.arange(len(samples)) % SEQUENCE == 0
    median = np.median(seen, axis=0)
    return with_features(samples, ports, median + stretch * (moved - median))


def beside(samples: np.ndarray, row: int, ports: Ports, count: int) -> np.ndarray:
    """`count` copies of the sequence that ends in `row`, each moved just enough to be rounded afresh."""
    start = np.flatnonzero(samples["restart"][: row + 1])[-1] if has_state(samples) else row
    copies = np.tile(samples[start : row + 1], count)
    values = features(copies, ports)
    return with_features(copies, ports, values * np.random.default_rng(0).normal(1, 1e-6, values.shape))


def with_nan(samples: np.ndarray, ports: Ports) -> np.ndarray:
    """One feature of each sample is NaN, going evenly through the features."""
    values, rows = features(samples, ports), np.arange(len(samples))
    values[(rows * values.shape[1] // len(rows))[:, None] == np.arange(values.shape[1])] = np.nan
    probes = with_features(samples, ports, values)
    if has_state(probes):
        probes["restart"][::2] = 1
    return probes


def with_nothing_masked(samples: np.ndarray, ports: Ports) -> np.ndarray:
    copy = samples.copy()
    for port in (port for port in ports.inputs if port.classes == 2 or port.dtype.kind == "b"):
        copy[port.identifier] = 1
    return copy


def apart(samples: np.ndarray) -> np.ndarray:
    """Each is the first of its sequence."""
    copy = samples.copy()
    if has_state(copy):
        copy["restart"] = 1
    return copy


def normalised_region(computation: Computation) -> Region:
    """The inputs that the model's own normalisation takes to zero, and how far from those it takes to one."""
    ranges = (_expected_range(computation, port) for port in continuous(computation.ports))
    return Region(*np.hstack([np.zeros((2, 0)), *ranges]))


def _expressions_of(computation: Computation, port: Port) -> list[Expr]:
    steps = (step for step in computation.steps if port.identifier in (x.name for x in step.reads()))
    return [node for step in steps if not isinstance(step, Dense) for node in step.value.nodes()]


def _expected_range(computation: Computation, port: Port) -> np.ndarray:
    centre, spread = np.zeros(port.size), np.ones(port.size)
    for form in map(as_affine, _expressions_of(computation, port)):
        if form.source.op == "load" and form.source.value.buffer.name == port.identifier:
            view = form.source.value
            positions, scale, offset = np.broadcast_arrays(view.positions, form.scale, form.offset)
            centre[positions], spread[positions] = -offset / scale, 1 / np.abs(scale)
    return np.stack([centre, spread])
