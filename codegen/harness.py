"""Run a generated header on many inputs. A sample is a record with one field for each port."""

import ctypes
from collections.abc import Sequence

import numpy as np

from teeter.codegen.compiler import CompiledModel
from teeter.codegen.emit import size_macros
from teeter.codegen.interface import Port
from teeter.codegen.memory import NUMPY_TYPES
from teeter.common.native import build_library

_RUN_ALL = """
void run_all(const struct inputs *in, struct outputs *out, int32_t count) {
    for (int32_t i = 0; i < count; i++) run_one(in + i, out + i);
}
"""


def record_type(ports: Sequence[Port]) -> np.dtype:
    return np.dtype([(port.identifier, NUMPY_TYPES[port.type], (port.size,)) for port in ports])


def harness_source(compiled: CompiledModel) -> str:
    """C that includes the header and defines `run_one`, from a record of inputs to one of outputs."""
    interface = compiled.interface
    lines = [f'#include "{compiled.name}.h"']
    for macro, size in size_macros(compiled.name, interface).items():
        lines += [f"#if {macro} != {size}", f"#error the model needs {macro} to be {size}", "#endif"]
    for record, ports in (("inputs", interface.inputs), ("outputs", interface.outputs)):
        lines += [f"struct {record} {{", *(f"    {x.type} {x.identifier}[{x.size}];" for x in ports), "};"]
    arguments = [f"in->{x.identifier}" for x in interface.inputs] + [
        f"out->{x.identifier}" for x in interface.outputs
    ]
    lines += [
        "__attribute__((noinline)) void run_one(const struct inputs *in, struct outputs *out) {",
        f"    {compiled.name}_forward({', '.join(arguments)});",
        "}",
    ]
    return "\n".join(lines) + "\n"


def run_on_host(compiled: CompiledModel, inputs: np.ndarray, header: str | None = None) -> np.ndarray:
    files = {f"{compiled.name}.h": compiled.header if header is None else header}
    library = ctypes.CDLL(str(build_library({**files, "harness.c": harness_source(compiled) + _RUN_ALL})))
    inputs = np.ascontiguousarray(inputs, record_type(compiled.interface.inputs))
    outputs = np.zeros(inputs.shape, record_type(compiled.interface.outputs))
    library.run_all(inputs.ctypes, outputs.ctypes, inputs.size)
    return outputs
