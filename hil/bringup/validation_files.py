"""What a staged rollout leaves in its folder: each trial's log, and a report with plots."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from markupsafe import Markup

from teeter.common.checks import Check, Report
from teeter.common.files import write_files
from teeter.common.html_report import render_report
from teeter.common.plots import plot_against_time
from teeter.common.report_files import report_files
from teeter.hil.bringup.session import Session
from teeter.hil.log_file import open_log


@dataclass
class ValidationFolder:
    path: Path
    session: Session
    _plots: dict[str, Markup] = field(default_factory=dict)

    def keep_trial(self, name: str, samples: np.ndarray) -> None:
        file_name = name.replace(",", "").replace(" ", "-") + ".csv"
        with open_log(self.path / file_name, self.session.wiring) as log:
            log.write(samples)
        duty = self.session.wiring.duty(samples["channels"])
        panels = {
            "lean (°)": {"estimated": np.degrees(samples["pitch"])},
            "speed (m/s)": {"estimated": samples["speed"]},
            "duty": {"left": duty[:, 0], "right": duty[:, 1]},
        }
        time_s = (samples["period"] - samples["period"][0]) * self.session.period_s
        self._plots[f"{name.capitalize()} ({file_name})"] = plot_against_time(time_s, panels)

    def write(self, report: Report, finished: bool) -> None:
        """Until it has finished, the report on disk is not a pass."""
        unfinished = [] if finished else [Check("finished", False, "it did not run to its end", "computed")]
        report = replace(report, checks=report.checks + unfinished)
        template = Path(__file__).with_name("validation.html")
        title = f"Validation of {self.session.robot.name}"
        page = render_report(template, title=title, report=report, plots=self._plots)
        files = report_files(report, page, "teeter.validate")
        write_files({self.path / name: content for name, content in files.items()})
