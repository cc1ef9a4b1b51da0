"""Generated code as the chips' own instructions."""

import numpy as np
import pytest
from compiler_models import mlp

from support import reference_file, require_tools
from teeter.codegen.budget import estimate_cycles
from teeter.codegen.compiler import compile_model
from teeter.codegen.cross import xtensa
from teeter.codegen.cross.emulate import emulate
from teeter.codegen.harness import run_on_host
from teeter.codegen.samples import draw


def observations(compiled, count=4):
    return draw(compiled.program, np.random.default_rng(0), count, 0.1, 30)


@pytest.mark.parametrize(
    ("widths", "activation"), [([4, 32, 32, 2], "Tanh"), ([13, 64, 64, 4], "Relu"), ([7, 19, 53, 1], "Tanh")]
)
def test_xtensa_gives_the_hosts_bits_in_the_estimated_time(widths, activation):
    require_tools(*xtensa.TOOLS)
    compiled = compile_model(mlp(widths, activation))
    inputs = observations(compiled, 200)
    assert (
        emulate(xtensa.XTENSA, compiled, inputs).results.tobytes() == run_on_host(compiled, inputs).tobytes()
    )
    traced = emulate(xtensa.XTENSA, compiled, inputs[:4])
    assert estimate_cycles(compiled) == pytest.approx(traced.cycles, rel=0.15)


def test_the_tutorials_actor_takes_at_most_4500_cycles():
    require_tools(*xtensa.TOOLS)
    compiled = compile_model(reference_file("baselines/tutorial_randomized.onnx"))
    assert estimate_cycles(compiled) <= 4500
    assert emulate(xtensa.XTENSA, compiled, observations(compiled)).cycles <= 4500
