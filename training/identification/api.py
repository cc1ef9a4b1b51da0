"""`teeter identify`"""

from pathlib import Path
from typing import Any

from teeter.common.checks import Check, Report
from teeter.common.errors import InputError
from teeter.common.html_report import write_report
from teeter.common.progress import progress
from teeter.training.evaluation.contender import Contender
from teeter.training.identification import folder, plots
from teeter.training.identification.calibrated import (
    calibrated_ranges,
    calibrated_robot,
    placing,
    rounded,
    spans,
)
from teeter.training.identification.estimates import Findings, examine
from teeter.training.identification.fit import ROUNDS
from teeter.training.identification.log import read_log
from teeter.training.identification.quantities import QUANTITIES
from teeter.training.policy import load_policy
from teeter.training.robot import Robot, load_robot
from teeter.training.worlds import PARAMETERS, Ranges, named_ranges

LEAST_EXPLAINED = 0.7


def identify(
    log: Path | str,
    *,
    out: Path | str,
    robot: Path | str | None = None,
    policy: Path | str | None = None,
    load_drag: float | None = None,
) -> Report:
    """Fit a robot to its log, and write a report. If the fit holds, also write a description and a recipe.

    `robot` gives the masses and dimensions; it defaults to the policy's. `load_drag` is for a log in which
    the wheels are never lifted, if an earlier one has shown it.
    """
    log, out = Path(log), Path(out)
    if load_drag is not None and not 0 <= load_drag <= PARAMETERS["load_drag"].highest:
        raise InputError(
            f"the load drag must be from 0 to {PARAMETERS['load_drag'].highest:g}, not {load_drag:g}"
        )
    folder.refuse_to_replace(out)
    with progress("Fitting", ROUNDS + 2) as update:
        recorded = read_log(log)
        described, covered, compared_with = _reference(robot, policy)
        update(advance=1)
        findings = examine(recorded, described, load_drag, lambda: update(advance=1))
        check, parameters = _held_out_check(findings), _parameters(findings, covered)
        notes = findings.notes + _remarks(parameters, compared_with)
        report = Report([check], details={"parameters": parameters, "ranges": {}})
        figures = {
            "overview": plots.overview(findings),
            "comparison": plots.simulated_against_recorded(findings),
        }

    if check.passed:
        calibrated = calibrated_robot(described, findings)
        if (fastest := calibrated.control.max_speed_m_s) < described.control.max_speed_m_s:
            notes.append(f"These motors are slower, so control.max_speed_m_s is lowered to {fastest:.2g}.")
        report.details["ranges"] = calibrated_ranges(calibrated, findings)
        folder.write_calibration(out, calibrated, report.details["ranges"])
        following = f'Next: teeter run "{out / folder.RECIPE}" --out RUN'
    else:
        folder.remove_calibration(out)
        following = (
            "The model does not explain this log, so no description was written from it. Check the "
            "description, and record the robot driving both ways on a firm floor."
        )
    write_report(
        out / folder.REPORT,
        Path(__file__).with_name("identification.html"),
        title=f"Identification from {log.name}",
        report=report,
        robot=described,
        notes=notes,
        compared_with=compared_with,
        quantities=QUANTITIES,
        world_parameters=PARAMETERS,
        stretch_s=findings.fitted.time.shape[1] * findings.equations.motion.period,
        **report.details,
        **figures,
    )
    report.notes = [*_table(parameters), *notes, f"Report: {out / folder.REPORT}", following]
    folder.write_result(out, report.as_json())
    return report


def _reference(robot: Path | str | None, policy: Path | str | None) -> tuple[Robot, Ranges, str]:
    """The description to start from, and the ranges to set the estimates against, with a name for them."""
    if robot and not policy:
        described = load_robot(Path(robot))
        return described, spans(described, named_ranges(described, "usual")), "the description's usual ranges"
    loaded = load_policy(policy)
    ranges, name = (
        Contender.of(loaded, loaded.name).trained_ranges,
        f"the {loaded.name} policy's training ranges",
    )
    if ranges is None:
        ranges, name = (
            named_ranges(loaded.robot, "usual"),
            f"the usual ranges (the {loaded.name} policy has no recipe)",
        )
    return load_robot(Path(robot)) if robot else loaded.robot, spans(loaded.robot, ranges), name


def _held_out_check(findings: Findings) -> Check:
    fitted, described = findings.fitted, findings.described
    seconds = findings.held_out.sum() * findings.equations.motion.period
    summary = (
        f"on {seconds:.1f} s left out, the simulated wheel rate is off by {fitted.error[0]:.2g} rad/s rms "
        f"({described.error[0]:.2g} before fitting); the fit explains {max(fitted.explained, 0):.1%} of it "
        f"and {max(findings.duty_explained, 0):.1%} of the duty (each needs {LEAST_EXPLAINED:.0%})"
    )
    figures = {
        "seconds": seconds,
        "wheel_rate_explained": fitted.explained,
        "duty_explained": findings.duty_explained,
        "wheel_rate_error_rad_s": fitted.error[0],
        "wheel_rate_error_before_rad_s": described.error[0],
        "pitch_rate_error_rad_s": fitted.error[1],
    }
    passed = fitted.explained >= LEAST_EXPLAINED and findings.duty_explained >= LEAST_EXPLAINED
    return Check(
        "held-out fit", passed, summary, "computed", {name: rounded(figures[name]) for name in figures}
    )


def _parameters(findings: Findings, covered: Ranges) -> dict[str, dict[str, Any]]:
    return {
        name: {
            **{end: rounded(number) for end, number in estimate._asdict().items()},
            "determined": name not in findings.undetermined,
            "range": covered.get(name),
            "placing": placing(estimate, covered[name]) if name in covered else None,
        }
        for name, estimate in findings.estimates.items()
    }


def _remarks(parameters: dict[str, dict[str, Any]], compared_with: str) -> list[str]:
    unknown = [name for name, found in parameters.items() if not found["determined"]]
    outside = [
        name + " (probably)" * (found["placing"] != "outside")
        for name, found in parameters.items()
        if found["placing"] not in (None, "inside")
    ]
    return [
        f"This log cannot determine {', '.join(unknown)}."
        if unknown
        else "This log determines every parameter.",
        f"Outside {compared_with}: {', '.join(outside) or 'none'}.",
    ]


def _table(parameters: dict[str, dict[str, Any]]) -> list[str]:
    return [
        f"{'parameter':<21}{'value':>10}   95% interval [computed]",
        *(
            f"{name:<21}{found['value']:>10.3g}   {found['low']:.3g} to {found['high']:.3g}"
            + "  (not determined)" * (not found["determined"])
            for name, found in parameters.items()
        ),
    ]
