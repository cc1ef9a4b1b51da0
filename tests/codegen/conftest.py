import numpy as np
import pytest

from teeter.codegen.checking.harness import run_on_host
from teeter.codegen.computation.ports import input_record


@pytest.fixture(scope="session")
def act():
    """The first output of a compiled model for rows of its first input, with a reset before `restarts`."""

    def run(compiled, rows, restarts=(0,)):
        inputs = np.zeros(len(rows), input_record(compiled.ports))
        inputs[compiled.ports.inputs[0].identifier] = np.reshape(rows, (len(rows), -1))
        if compiled.ports.state:
            inputs["restart"][list(restarts)] = 1
        return run_on_host(compiled, inputs)[compiled.ports.outputs[0].identifier]

    return run
