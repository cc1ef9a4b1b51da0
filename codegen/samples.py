"""Inputs that exercise a model: from calm to far past every clip, centred as its normaliser expects."""

import numpy as np

from teeter.codegen.affine import as_affine
from teeter.codegen.expr import Expr
from teeter.codegen.interface import Interface, Port, has_state, input_record
from teeter.codegen.program import Dense, Program

SEQUENCE = 25  # steps between resets of a recurrent model
_CLASSES = 8  # the range of an integer input that the model does not bound


def draw(program: Program, random: np.random.Generator, count: int, low: float, high: float) -> np.ndarray:
    """Normal samples, each with a spread between `low` and `high` times the one that the model expects."""
    samples = np.zeros(count, input_record(program.interface))
    size = np.exp(random.uniform(np.log(low), np.log(high), (count, 1)))
    for port in program.interface.inputs:
        shape = count, port.size
        if not _is_continuous(port):
            classes = 2 if port.dtype.kind == "b" else port.classes or _CLASSES
            samples[port.identifier] = random.integers(classes, size=shape)
            continue
        centre, spread = _expected_range(program, port)
        # In every other sample only a few features are that large, as when one sensor saturates.
        calm = (random.random(shape) > 0.25) & (np.arange(count)[:, None] % 2 == 1)
        values = random.standard_normal(shape) * np.where(calm, np.minimum(size, 1), size)
        samples[port.identifier] = centre + spread * values
    if program.interface.state:
        samples["restart"][::SEQUENCE] = 1
    return samples


def _is_continuous(port: Port) -> bool:
    return port.dtype.kind == "f" and not port.classes


def continuous_fields(records: np.ndarray, interface: Interface) -> list[np.ndarray]:
    return [records[port.identifier] for port in interface.inputs if _is_continuous(port)]


def around(
    observations: np.ndarray, interface: Interface, random: np.random.Generator, count: int
) -> np.ndarray:
    """`count` samples from `observations`, in order, each moved by a twentieth of their spread."""
    starts = random.integers(len(observations) - SEQUENCE + 1, size=-(-count // SEQUENCE))
    samples = observations[(starts[:, None] + np.arange(SEQUENCE)).ravel()]
    for field, seen in zip(*(continuous_fields(x, interface) for x in (samples, observations)), strict=True):
        field[...] = np.clip(
            field + random.normal(0, seen.std(axis=0) / 20, field.shape), seen.min(0), seen.max(0)
        )
    if has_state(samples):
        samples["restart"][:, 0] = np.arange(len(samples)) % SEQUENCE == 0
    return samples


def _expressions_of(program: Program, port: Port) -> list[Expr]:
    steps = (step for step in program.steps if any(buffer.name == port.identifier for buffer in step.reads()))
    return [node for step in steps if not isinstance(step, Dense) for node in step.value.nodes()]


def _expected_range(program: Program, port: Port) -> tuple[np.ndarray, np.ndarray]:
    """The inputs that the model's own normalisation takes to zero, and how far from those it takes to one."""
    centre, spread = np.zeros(port.size), np.ones(port.size)
    for form in map(as_affine, _expressions_of(program, port)):
        if form.source.op == "load" and form.source.value.buffer.name == port.identifier:
            positions, scale, offset = np.broadcast_arrays(
                form.source.value.positions, form.scale, form.offset
            )
            centre[positions], spread[positions] = -offset / scale, 1 / np.abs(scale)
    return centre, spread
