"""An earlier verdict, once a rerun has begun."""

import json
from pathlib import Path
from xml.etree import ElementTree

from teeter.common import html_report
from teeter.common.checks import Check, Report
from teeter.common.json_text import to_json
from teeter.common.outdated import mark_outdated
from teeter.common.report_files import junit_xml


def test_no_form_of_it_still_passes_and_the_findings_stay(tmp_path):
    report = Report([Check("replay", True, "4,000 steps agree", "computed")])
    template = Path(html_report.__file__).with_name("report.html")
    page, figures, junit, damaged = (tmp_path / x for x in ("a.html", "a.json", "a.xml", "b.json"))
    page.write_text(html_report.render_report(template, title="</h1>", report=report))
    figures.write_text(to_json(report.as_json()))
    junit.write_bytes(junit_xml(report, "teeter.hil"))
    damaged.write_text("{")
    for _ in range(2):
        mark_outdated(page, figures, junit, damaged, tmp_path / "missing.html")
    assert page.read_text().count("OUT OF DATE") == 1
    assert "checks passed" not in page.read_text()
    assert json.loads(figures.read_text())["passed"] is False
    assert ElementTree.parse(junit).getroot().attrib["errors"] == "1"
    assert all("4,000 steps agree" in path.read_text() for path in (page, figures, junit))
    assert len(list(tmp_path.iterdir())) == 4
