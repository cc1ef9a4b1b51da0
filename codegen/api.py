"""Compile a model, check the result and write it."""

from collections.abc import Sequence
from pathlib import Path

import onnx

from teeter.codegen.budget import check_budget
from teeter.codegen.compiler import compile_model
from teeter.codegen.parity import check_parity
from teeter.common.checks import Report
from teeter.common.files import write_file
from teeter.common.progress import progress


def compile_to_folder(
    model: Path | onnx.ModelProto,
    out: Path,
    *,
    name: str = "actor",
    outputs: Sequence[str] | None = None,
    target: str = "esp32",
    period_s: float = 0.005,
) -> Report:
    """Write `out/actor.h`, unless it fails parity. The budget is checked on every target but the host."""
    with progress("Compiling and checking"):
        compiled = compile_model(model, name=name, outputs=outputs, target=target)
        report = Report([check_parity(compiled)])
    if target != "host":
        report.checks.append(check_budget(compiled, target, period_s))
    header = Path(out, f"{name}.h")
    if report["parity"].passed:
        write_file(header, compiled.header)
        report.details["header"] = header
    report.notes.append(f"{'Wrote' if report['parity'].passed else 'Did not write'} {header}")
    return report
