"""What was compiled, for people and for JSON."""

from collections.abc import Iterator
from typing import Any

from teeter.codegen.compiler import CompiledModel
from teeter.codegen.emit import signature
from teeter.codegen.interface import Port


def interface_notes(compiled: CompiledModel) -> Iterator[str]:
    interface = compiled.interface
    yield f"{signature(compiled.name, interface)};"
    for pair in interface.state:
        yield f"State: {pair.output.name!r} comes back as {pair.input.name!r}"
    if compiled.simplified.random:
        yield f"Left out, because they sample at random: {', '.join(map(repr, compiled.simplified.random))}"
    if interface.unused:
        yield f"Inputs that are not needed: {', '.join(repr(port.name) for port in interface.unused)}"
    alike = [x.name for x in interface.inputs if any(x.shape == y.shape for y in interface.outputs)]
    if alike and len(interface.inputs) > 1 and len(interface.outputs) > 1:
        names = ", ".join(map(repr, alike))
        yield f"Shaped like an output: {names}. If one is state, pair it with --state IN:OUT"


def interface_details(compiled: CompiledModel) -> dict[str, Any]:
    def port(port: Port) -> dict[str, Any]:
        return {"name": port.name, "c_name": port.identifier, "type": port.type, "shape": port.shape}

    interface = compiled.interface
    return {
        "precision": compiled.precision,
        "inputs": [port(x) for x in interface.inputs],
        "outputs": [port(x) for x in interface.outputs],
        "state": [{"input": port(pair.input), "output": port(pair.output)} for pair in interface.state],
        "left_out": compiled.simplified.random,
    }


def layer_table(layers: list[dict[str, Any]], target: str) -> Iterator[str]:
    title = f"Layer, estimated for {target}"
    width = max(len(name) for name in [title, *(layer["name"] for layer in layers)])
    memory = f"{'in RAM, B':>10} {'in flash, B':>11} {'working, B':>10}"
    yield f"{title:<{width}} {'cycles':>11} {'time, us':>11} {memory}"
    for x in layers:
        memory = f"{x['ram_bytes']:>10,} {x['flash_bytes']:>11,} {x['scratch_bytes']:>10,}"
        yield f"{x['name']:<{width}} {x['cycles']:>11,} {x['time_s'] * 1e6:>11,.1f} {memory}"
