"""What a HIL run leaves in a folder: a page with plots, JSON, JUnit XML and the closed loop's log."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from teeter.common.checks import Report
from teeter.common.files import refuse_others_files, to_json, write_file
from teeter.common.html_report import inline_svg, plot_style, write_report
from teeter.firmware.wiring import Wiring
from teeter.hil.api import HilReport
from teeter.hil.bench import Trace
from teeter.hil.log_file import open_log
from teeter.hil.real_time import RealTimeBench
from teeter.training.policy import Policy

MOST_POINTS = 4000
SUITE = "teeter.hil"


def junit_xml(report: Report, suite: str) -> bytes:
    failures = sum(not check.passed for check in report.checks)
    root = ElementTree.Element(
        "testsuite", name=suite, tests=str(len(report.checks)), failures=str(failures), errors="0"
    )
    for check in report.checks:
        case = ElementTree.SubElement(root, "testcase", classname=suite, name=check.name)
        if not check.passed:
            ElementTree.SubElement(case, "failure", message=check.summary)
        ElementTree.SubElement(case, "system-out").text = str(check)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def plot_against_time(time_s: np.ndarray, panels: Mapping[str, Mapping[str, np.ndarray]]) -> Markup:
    """A panel for each quantity, with a line for each of its series."""
    every = slice(None, None, 1 + len(time_s) // MOST_POINTS)
    with plot_style():
        figure = Figure((9, 0.5 + 1.4 * len(panels)), layout="constrained")
        column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        for axes, (quantity, series) in zip(column, panels.items(), strict=True):
            for name, values in series.items():
                axes.plot(time_s[every], values[every], label=name, linewidth=0.9)
            axes.set_ylabel(quantity)
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        axes.set_xlabel("time (s)")
        return inline_svg(figure)


def claim_folder(folder: Path) -> None:
    """An earlier HIL report may be replaced, but nobody else's files."""
    junit = folder / "junit.xml"
    if junit.is_file() and f'<testsuite name="{SUITE}"'.encode() in junit.read_bytes():
        return
    refuse_others_files(folder, ("report.html", "report.json", "junit.xml", "closed-loop.csv"), "a HIL test")


def write_hil_report(report: HilReport, policy: Policy, port: str, folder: Path) -> None:
    benches = {name: bench for name, bench in report.benches.items() if bench.periods}
    failed = {check.name for check in report.checks if not check.passed}
    plots = {
        name.capitalize(): _plot_trace(bench.trace())
        for name, bench in benches.items()
        if name in failed or not name.startswith("fault")
    }
    if isinstance(paced := benches.get("real time"), RealTimeBench):
        latency_ms = 1e3 * np.array(paced.latencies_s)
        series = {"round trip": latency_ms, "deadline": np.full(len(latency_ms), 1e3 * paced.period_s)}
        plots["Latency"] = plot_against_time(np.arange(len(latency_ms)) * paced.period_s, {"ms": series})
    if faults := report.details.get("faults"):
        plots["Faults"] = _plot_deadlines(faults)
    if "closed loop" in benches:
        with open_log(folder / "closed-loop.csv", Wiring(policy.program.settings), replace=True) as log:
            log.write(benches["closed loop"].trace().results["sample"])
    write_file(folder / "report.json", to_json(report.as_json()))
    write_file(folder / "junit.xml", junit_xml(report, SUITE))
    title = f"HIL test of {policy.name} on {port}"
    write_report(
        folder / "report.html", Path(__file__).with_name("hil.html"), title=title, report=report, plots=plots
    )


def _plot_trace(trace: Trace) -> Markup:
    sample = trace.results["sample"]
    true_pitch = np.arctan2(-trace.rotation[:, 2, 0], trace.rotation[:, 2, 2])
    panels = {
        "lean (°)": {"simulated": np.degrees(true_pitch), "board's estimate": np.degrees(sample["pitch"])},
        "speed (m/s)": {"commanded": trace.command[:, 0], "board's estimate": sample["speed"]},
        "turn (rad/s)": {"commanded": trace.command[:, 1], "board's estimate": sample["yaw_rate"]},
        "duty": {"left": trace.duty[:, 0], "right": trace.duty[:, 1]},
    }
    return plot_against_time(trace.time_s, panels)


def _plot_deadlines(faults: list[dict]) -> Markup:
    shares = [100 * (fault["took_ms"] or 0) / fault["deadline_ms"] for fault in faults]
    labels = [
        "wrong outcome"
        if fault["took_ms"] is None
        else f"{fault['took_ms']:,.0f} of {fault['deadline_ms']:,.0f} ms"
        for fault in faults
    ]
    with plot_style():
        figure = Figure((9, 0.8 + 0.2 * len(faults)), layout="constrained")
        axes = figure.subplots()
        colours = ["tab:blue" if fault["passed"] else "tab:red" for fault in faults]
        axes.bar_label(
            axes.barh([fault["name"] for fault in faults], shares, color=colours), labels, padding=3
        )
        axes.axvline(100, color="black", linewidth=0.8)
        axes.set(
            xlabel="share of the deadline used (%)",
            xlim=(0, max(*shares, 100) * 1.25),
            ylim=(len(faults), -1),
        )
        axes.grid(False, axis="y")
        return inline_svg(figure)
