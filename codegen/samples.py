"""Inputs that exercise a model: from calm to far past every clip, around where its normaliser is centred."""

import numpy as np

from teeter.codegen.affine import as_affine
from teeter.codegen.harness import record_type
from teeter.codegen.interface import Port
from teeter.codegen.lower import Program
from teeter.codegen.program import Map


def draw(program: Program, random: np.random.Generator, count: int, low: float, high: float) -> np.ndarray:
    """Normal samples, each with a spread between `low` and `high` times the one that the model expects."""
    samples = np.zeros(count, record_type(program.interface.inputs))
    size = np.exp(random.uniform(np.log(low), np.log(high), (count, 1)))
    for port in program.interface.inputs:
        centre, spread = _expected_range(program, port)
        # In every other sample only a few features are that large, as when one sensor saturates.
        calm = (random.random((count, port.size)) > 0.25) & (np.arange(count)[:, None] % 2 == 1)
        values = random.standard_normal((count, port.size)) * np.where(calm, np.minimum(size, 1), size)
        samples[port.identifier] = centre + spread * values
    return samples


def _expected_range(program: Program, port: Port) -> tuple[np.ndarray, np.ndarray]:
    """The inputs that the model's own normalisation takes to zero, and how far from those it takes to one."""
    centre, spread = np.zeros(port.size), np.ones(port.size)
    for step in (step for step in program.steps if isinstance(step, Map)):
        for form in map(as_affine, step.value.nodes()):
            if form.source.op == "load" and form.source.value.buffer.name == port.identifier:
                positions, scale, offset = np.broadcast_arrays(
                    form.source.value.positions, form.scale, form.offset
                )
                centre[positions], spread[positions] = -offset / scale, 1 / np.abs(scale)
    return centre, spread
