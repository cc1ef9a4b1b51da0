"""Findings as a check, as JSON and as lines for people."""

import math
from typing import Any

from tabulate import tabulate

from teeter.common.checks import Check
from teeter.training.identification.calibrated import placing, rounded
from teeter.training.identification.estimates import Findings
from teeter.training.identification.plausibility import MOST_SKID
from teeter.training.robot import Robot
from teeter.training.worlds import Ranges

LEAST_EXPLAINED = 0.7


def held_out_check(findings: Findings) -> Check:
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


def parameters_of(findings: Findings, covered: Ranges) -> dict[str, dict[str, Any]]:
    return {
        name: {
            **{end: rounded(number) for end, number in estimate._asdict().items()},
            "determined": name not in findings.undetermined,
            "range": covered.get(name),
            "placing": placing(estimate, covered[name]) if name in covered else None,
        }
        for name, estimate in findings.estimates.items()
    }


def remarks(parameters: dict[str, dict[str, Any]], compared_with: str) -> list[str]:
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


def suspected_counts(findings: Findings, described: Robot) -> list[str]:
    """For a log with no turn in it, where the gyro cannot check the encoders' scale."""
    speed = findings.estimates["free_speed_rad_s"].value / described.motors.free_speed_rad_s
    height = findings.estimates["com_height_m"].value / described.body.com_height_m
    if abs(math.log(speed)) < math.log(MOST_SKID) or abs(math.log(speed / height)) > 0.25:
        return []
    return [
        f"The speed and the height both come out {speed:.2g} times as described, as they would with a wrong "
        "wheels.counts_per_turn. A log with turns in it tells the two apart."
    ]


def table(parameters: dict[str, dict[str, Any]]) -> str:
    rows = [
        (
            name,
            x["value"],
            f"{x['low']:.3g} to {x['high']:.3g}" + "  (not determined)" * (not x["determined"]),
        )
        for name, x in parameters.items()
    ]
    return tabulate(rows, ("parameter", "value", "95% interval [computed]"), "plain", ".3g", numalign="right")
