"""Run a generated header on many samples, each a record with one field for each port."""

import ctypes

import numpy as np

from teeter.codegen.compiler import CompiledModel
from teeter.codegen.emit import size_macros
from teeter.codegen.interface import input_ports, input_record, record_type
from teeter.common.native import build_library

_RUN_ALL = """
void run_all(const struct {name}_inputs *in, struct {name}_results *out, int32_t count) {{
    for (int32_t i = 0; i < count; i++) {name}_run_record(in + i, out + i);
}}
"""


def harness_source(compiled: CompiledModel) -> str:
    """C that includes the header and defines `<name>_run_record`, from inputs to results."""
    name, interface = compiled.name, compiled.interface
    lines = [f'#include "{name}.h"', ""]
    for macro, size in size_macros(name, interface).items():
        lines += [f"#if {macro} != {size}", f"#error the model needs {macro} to be {size}", "#endif"]
    for record, ports in (("inputs", input_ports(interface)), ("results", interface.results)):
        lines += ["", f"struct {name}_{record} {{", *(f"    {x.declaration};" for x in ports), "};"]
    arguments = [f"in->{x.identifier}" for x in interface.inputs] + [
        f"out->{x.identifier}" for x in interface.outputs
    ]
    body = [f"{name}_forward({', '.join(['&state'] * bool(interface.state) + arguments)});"]
    if interface.state:
        copy = "for (int32_t i = 0; i < {0.size}; i++) out->{0.identifier}[i] = state.{0.identifier}[i];"
        start = [f"static {name}_state state;", f"if (in->restart[0]) {name}_reset(&state);"]
        body = [*start, *body, *map(copy.format, interface.members)]
    signature = (
        f"static void {name}_run_record(const struct {name}_inputs *in, struct {name}_results *out) {{"
    )
    return "\n".join([*lines, "", signature, *(f"    {line}" for line in body), "}", ""])


def run_on_host(compiled: CompiledModel, inputs: np.ndarray, header: str | None = None) -> np.ndarray:
    files = {
        f"{compiled.name}.h": compiled.header if header is None else header,
        "harness.c": harness_source(compiled) + _RUN_ALL.format(name=compiled.name),
    }
    library = ctypes.CDLL(str(build_library(files)))
    inputs = np.ascontiguousarray(inputs, input_record(compiled.interface))
    results = np.zeros(len(inputs), record_type(compiled.interface.results))
    library.run_all(inputs.ctypes, results.ctypes, len(inputs))
    return results
