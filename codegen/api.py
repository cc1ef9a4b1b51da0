"""Compile a model, check the result and write it."""

from pathlib import Path
from typing import Any

import onnx

from teeter.codegen import describe
from teeter.codegen.budget import Overhead, check_budget, estimate_layers
from teeter.codegen.compiler import compile_model
from teeter.codegen.parity import check_parity
from teeter.codegen.quantise.calibration import Observations
from teeter.codegen.quantise.files import read_observations
from teeter.codegen.sb3.archive import load_archive
from teeter.codegen.selftest import selftest_header
from teeter.common.checks import Report
from teeter.common.errors import InputError
from teeter.common.files import write_files
from teeter.common.folders import refuse_a_file
from teeter.common.progress import progress


def compile_to_folder(
    model: Path | str | onnx.ModelProto,
    out: Path | str,
    *,
    target: str = "esp32",
    period_s: float = 0.005,
    overhead: Overhead | None = None,
    tolerance: float | None = None,
    calibration: Observations | Path | str | None = None,
    vecnormalize: Path | str | None = None,
    **options: Any,
) -> Report:
    """Write `actor.h` and `actor_selftest.h` into `out`, unless parity fails.

    `options` go to `compile_model`. The budget is checked on every target but the host. A `model` whose
    name ends in .zip is a stable-baselines3 policy: loading it, or `vecnormalize`, runs pickled code.
    """
    out, source = Path(out), model if isinstance(model, onnx.ModelProto) else Path(model)
    refuse_a_file(out)
    if isinstance(calibration, Path | str):
        calibration = read_observations(Path(calibration))
    report = Report()
    with progress("Loading", total=4) as update:
        policy = None
        if isinstance(source, Path) and source.suffix.lower() == ".zip":
            policy = load_archive(source, Path(vecnormalize) if vecnormalize else None)
            source = policy.export()
            report.notes += policy.notes
        elif vecnormalize:
            raise InputError("--vecnormalize goes with a stable-baselines3 .zip file")
        update(advance=1, description="Compiling")
        compiled = compile_model(source, target=target, calibration=calibration, **options)
        update(advance=1, description="Checking parity")
        report.checks.append(check_parity(compiled, tolerance=tolerance))
        if policy:
            report.checks.append(check_parity(compiled, tolerance=tolerance, oracle=policy.oracle(compiled)))
        update(advance=1, description="Writing")
        header, selftest = out / f"{compiled.name}.h", out / f"{compiled.name}_selftest.h"
        if written := report.passed:
            write_files({header: compiled.header, selftest: selftest_header(compiled)})

    layers = estimate_layers(compiled, target)
    report.notes += [*describe.interface_notes(compiled), describe.layer_table(layers, target)]
    report.notes.append(f"Wrote {header} and {selftest.name}" if written else f"Did not write {header}")
    report.details = {"header": header if written else None, "layers": layers}
    report.details |= describe.interface_details(compiled)
    if target != "host":
        report.checks.append(check_budget(compiled, target, period_s, overhead))
    return report
