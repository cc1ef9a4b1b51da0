"""ONNX to C: load, simplify, lower, plan, emit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx

from teeter.codegen.emit import emit_header
from teeter.codegen.interface import Interface
from teeter.codegen.load import load_model
from teeter.codegen.lower import Program, lower
from teeter.codegen.plan import Plan, make_plan
from teeter.codegen.simplify import simplify
from teeter.codegen.targets import find_target
from teeter.common.errors import InputError


@dataclass(frozen=True, repr=False)
class CompiledModel:
    name: str
    header: str
    model: onnx.ModelProto  # as given, with its weights inside
    program: Program
    plan: Plan

    @property
    def interface(self) -> Interface:
        return self.program.interface

    @property
    def metadata(self) -> dict[str, str]:
        return {entry.key: entry.value for entry in self.model.metadata_props}

    @property
    def obs_size(self) -> int | None:
        return self.interface.inputs[0].size if self.interface.simple else None

    @property
    def action_size(self) -> int | None:
        return self.interface.outputs[0].size if self.interface.simple else None


def compile_model(
    model: Path | onnx.ModelProto,
    *,
    name: str = "actor",
    outputs: Sequence[str] | None = None,
    target: str = "esp32",
) -> CompiledModel:
    """Generate the header. `target` decides which weights go to RAM; the C itself is portable."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,30}", name):
        raise InputError(
            f"the name {name!r} must be up to 31 lower-case letters, digits and _, a letter first"
        )
    chip = find_target(target)
    loaded = load_model(model)
    program = lower(simplify(loaded, outputs))
    plan = make_plan(program, chip)
    return CompiledModel(name, emit_header(name, program.interface, plan), loaded, program, plan)
