"""`teeter compile`: compile a model, check the result and write it.

The balancer's modules are imported only for a balancer's policy, as they take longer than compiling does.
"""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import onnx
from pydantic import Field, NonNegativeFloat, PositiveFloat

from teeter.codegen import describe
from teeter.codegen.budget import check_budget, estimate_layers
from teeter.codegen.compiler import CompiledModel, compile_model
from teeter.codegen.header.files import refuse_to_replace, write_headers
from teeter.codegen.model.metadata import trained_period_s
from teeter.codegen.parity import check_parity
from teeter.codegen.quantise.calibration import Observations
from teeter.codegen.quantise.files import read_observations
from teeter.codegen.sb3.archive import load_archive
from teeter.codegen.selftest import selftest_header
from teeter.codegen.targets import Precision, find_target
from teeter.codegen.targets.target import Overhead
from teeter.common import defaults
from teeter.common.checks import Report
from teeter.common.defaults import Channels
from teeter.common.errors import InputError
from teeter.common.folders import refuse_a_file
from teeter.common.progress import progress
from teeter.common.validation import checked
from teeter.firmware.fitted_parts import OVERHEAD


@checked
def compile_to_folder(
    model: Path | str | onnx.ModelProto,
    out: Path | str,
    *,
    target: str = defaults.TARGET,
    period_s: PositiveFloat | None = None,
    overhead_s: NonNegativeFloat | None = None,
    tolerance: Annotated[float, Field(gt=0, le=1)] | None = None,
    precision: Precision = defaults.PRECISION,
    calibration: Observations | Path | str | None = None,
    vecnormalize: Path | str | Literal[False] | None = None,
    channels: Channels | None = None,
    **options: Any,
) -> Report:
    """Write `actor.h` and `actor_selftest.h` into `out`, unless parity fails.

    `options` go to `compile_model`. The budget is checked on every target but the host. A `model` whose
    name ends in .zip is a stable-baselines3 policy: loading it, or `vecnormalize`, runs pickled code.
    """
    out, report, archived = Path(out), Report(), None
    refuse_a_file(out)
    with progress("Loading", total=4) as update:
        source = model if isinstance(model, onnx.ModelProto) else _model_file(Path(model), out)
        if isinstance(source, Path) and source.suffix.lower() == ".zip":
            statistics = Path(vecnormalize) if isinstance(vecnormalize, str) else vecnormalize
            archived = load_archive(source, statistics, channels)
            source = archived.export()
            options["detect_state"] = False  # an observation may be named like the action
            report.notes += archived.notes
        elif vecnormalize is not None or channels:
            raise InputError("each of --vecnormalize, --no-vecnormalize and --channels goes with a .zip file")
        if isinstance(calibration, Path | str):
            calibration = read_observations(Path(calibration))
        elif calibration is None and precision != "float32" and isinstance(source, Path):
            calibration = _simulated_observations(source)

        update(advance=1, description="Compiling")
        compiled = compile_model(
            source,
            target=target,
            precision=precision,
            calibration=calibration,
            tolerance=tolerance,
            **options,
        )
        header, selftest = out / f"{compiled.name}.h", out / f"{compiled.name}_selftest.h"
        refuse_to_replace(header, selftest)
        update(advance=1, description="Checking parity")
        report.checks.append(check_parity(compiled, tolerance=tolerance))
        if archived:
            report.checks.append(
                check_parity(compiled, tolerance=tolerance, oracle=archived.oracle(compiled))
            )
        update(advance=1, description="Writing")
        if written := report.passed:
            report.notes += write_headers({header: compiled.header, selftest: selftest_header(compiled)})

    layers = estimate_layers(compiled, target)
    report.notes += [*describe.port_notes(compiled), describe.layer_table(layers, target)]
    report.notes.append(f"Wrote {header} and {selftest.name}" if written else f"Did not write {header}")
    report.details = {"header": header if written else None, "layers": layers}
    report.details |= describe.port_details(compiled)
    if find_target(target).has_budget:
        trained_s = trained_period_s(compiled.metadata) if period_s else None
        if period_s and trained_s and period_s > trained_s * 1.001:
            report.notes.append(
                f"It was trained to run every {trained_s * 1e3:g} ms, and may not work every "
                f"{period_s * 1e3:g} ms. Leave --budget out to check that period"
            )
        overhead = _described_overhead(compiled, target) if overhead_s is None else Overhead(bus_s=overhead_s)
        report.checks.append(check_budget(compiled, target, period_s, overhead))
    return report


def _model_file(model: Path, out: Path) -> Path:
    if model.is_file():
        return model
    from teeter.training.policy.loading import model_of

    return model_of(model, out)


def _simulated_observations(model: Path) -> np.ndarray:
    """Only a policy that is known to be a balancer's loads as one."""
    from teeter.training.policy.calibration import simulated_observations
    from teeter.training.policy.loading import load_policy

    try:
        return simulated_observations(load_policy(model).subject())
    except InputError as error:
        raise InputError(
            f"give --calibration FILE, with observations that this policy really sees. Only a balancer's "
            f"policy can be calibrated in the simulator, and this is not known to be one: {error}"
        ) from error


def _described_overhead(compiled: CompiledModel, target: str) -> Overhead | None:
    if target != "esp32":
        return None
    if "teeter.robot" not in compiled.metadata:
        return OVERHEAD
    from teeter.training.policy.interface import from_metadata
    from teeter.training.policy.robot_image import firmware_overhead

    described = from_metadata(compiled.metadata, "the model")
    return firmware_overhead(described[1]) if described else OVERHEAD
