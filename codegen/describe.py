"""What was compiled, for people and for JSON."""

from collections.abc import Iterator
from typing import Any

from tabulate import tabulate

from teeter.codegen.compiler import CompiledModel
from teeter.codegen.computation.ports import Port
from teeter.codegen.header.emit import signature
from teeter.codegen.model.state import is_named_as_memory, lost_memories


def port_notes(compiled: CompiledModel) -> Iterator[str]:
    ports = compiled.ports
    yield f"{signature(compiled.name, ports)};"
    for pair in ports.state:
        yield f"State: {pair.output.name!r} comes back as {pair.input.name!r}"
    yield from _memory_notes(compiled)
    for name in compiled.simplified.modes:
        yield f"{name!r} samples at random in the model; the header gives the mode of its distribution"
    if compiled.simplified.random:
        yield f"Left out, because they sample at random: {', '.join(map(repr, compiled.simplified.random))}"
    for name, twin in compiled.simplified.twins.items():
        yield f"{twin!r} is the mode of the distribution that {name!r} is drawn from"
    if rows := compiled.glitch_rows:
        yield (
            f"Left out {len(rows)} of the calibration's rows as glitches, far from all others; "
            f"the first is row {rows[0]}"
        )
    if compiled.widened:
        layers = ", ".join(compiled.widened)
        yield f"To meet the tolerance, these layers have more bits than {compiled.precision} gives: {layers}"
    if ports.unused:
        yield f"Inputs that are not needed: {', '.join(repr(port.name) for port in ports.unused)}"
    alike = [x.name for x in ports.inputs if any(x.shape == y.shape for y in ports.outputs)]
    if alike and len(ports.inputs) > 1 and len(ports.outputs) > 1:
        names = ", ".join(map(repr, alike))
        yield f"Shaped like an output: {names}. If one is state, pair it with --state IN:OUT"


def _memory_notes(compiled: CompiledModel) -> list[str]:
    ports = compiled.ports
    fed_back = {pair.input.name for pair in ports.state}
    kept = {port.name for port in ports.members}
    return list(lost_memories(compiled.simplified.model.graph, fed_back)) or [
        f"{port.name!r} is named as state but is not fed back, so the header remembers nothing of it"
        for port in ports.outputs
        if is_named_as_memory(port.name) and port.name not in kept
    ]


def port_details(compiled: CompiledModel) -> dict[str, Any]:
    def port(port: Port) -> dict[str, Any]:
        return {"name": port.name, "c_name": port.identifier, "type": port.type, "shape": port.shape}

    ports = compiled.ports
    return {
        "precision": compiled.precision,
        "inputs": [port(x) for x in ports.inputs],
        "outputs": [port(x) for x in ports.outputs],
        "state": [{"input": port(pair.input), "output": port(pair.output)} for pair in ports.state],
        "modes": compiled.simplified.modes,
        "left_out": compiled.simplified.random,
    }


def layer_table(layers: list[dict[str, Any]], target: str) -> str:
    headings = [f"Layer, estimated for {target}", "cycles", "time, us"]
    headings += ["in RAM, B", "in flash, B", "working, B"]
    rows = [
        (x["name"], x["cycles"], x["time_s"] * 1e6, x["ram_bytes"], x["flash_bytes"], x["scratch_bytes"])
        for x in layers
    ]
    return tabulate(rows, headings, "plain", floatfmt=",.1f", intfmt=",")
