"""The files that hold a report: a page, JSON, and the JUnit XML that CI systems display."""

from xml.etree import ElementTree

from teeter.common.checks import Report
from teeter.common.json_text import to_json

PAGE, FIGURES, JUNIT = "report.html", "report.json", "junit.xml"


def report_files(report: Report, page: str, suite: str) -> dict[str, str | bytes]:
    return {PAGE: page, FIGURES: to_json(report.as_json()), JUNIT: junit_xml(report, suite)}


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
