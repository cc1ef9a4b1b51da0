"""Run and trace a compiled model as a chip's instructions."""

import subprocess
from pathlib import Path
from types import ModuleType

import numpy as np

from teeter.codegen.compiler import CompiledModel
from teeter.codegen.cross.tracer import Call
from teeter.codegen.harness import harness_source, record_type

_MAIN = """
#include "runtime/system.h"

int main(void) {
    static struct inputs in;
    static struct outputs out;
    for (;;) {
        for (unsigned have = 0; have < sizeof in;) {
            int got = sys_read(0, (char *)&in + have, sizeof in - have);
            if (got <= 0) return 0;
            have += got;
        }
        run_one(&in, &out);
        sys_write(1, &out, sizeof out);
    }
}
"""


def build(chip: ModuleType, compiled: CompiledModel, *flags: str) -> Path:
    """`chip` is one of this package's toolchain modules."""
    return chip.build(
        {f"{compiled.name}.h": compiled.header, "main.c": harness_source(compiled) + _MAIN}, flags
    )


def run(chip: ModuleType, compiled: CompiledModel, inputs: np.ndarray, *flags: str) -> np.ndarray:
    command = chip.command(build(chip, compiled, *flags))
    output = subprocess.run(command, input=inputs.tobytes(), capture_output=True, check=True).stdout
    return np.frombuffer(output, record_type(compiled.interface.outputs)).reshape(inputs.shape)


def slowest_call(chip: ModuleType, compiled: CompiledModel, inputs: np.ndarray, *flags: str) -> Call:
    return max(
        chip.trace(build(chip, compiled, *flags), "run_one", inputs.tobytes()), key=lambda call: call.cycles
    )
