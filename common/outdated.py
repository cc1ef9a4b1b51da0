"""Mark an earlier verdict as out of date, so that a rerun which fails or is killed leaves no PASS behind.

The findings stay in the files, and a rerun that finishes replaces them.
"""

import json
import re
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from teeter.common.files import write_files
from teeter.common.json_text import to_json

NOTICE = "OUT OF DATE: a later run into this folder has not finished. This is what the run before it found."
REPORT_SUFFIXES = (".html", ".json", ".xml")
_HEADING_AND_VERDICT = re.compile(r'(</h1>)(\s*<p class="verdict.*?</p>)?', re.DOTALL)


def mark_outdated(*reports: Path) -> None:
    """For the pages, JSON, TOML and JUnit XML that the caller is about to replace. Any may be missing."""
    marked = {}
    for path in reports:
        # One that is missing or damaged shows no verdict.
        with suppress(FileNotFoundError, ValueError, TypeError, ElementTree.ParseError):
            if NOTICE not in (text := path.read_text(encoding="utf-8")):
                marked[path] = _MARKERS[path.suffix](text)
    write_files(marked)


def _mark_page(text: str) -> str:
    banner = f'\\1\n<p class="verdict fail">{NOTICE}</p>\n<style>table, svg {{ opacity: .45; }}</style>'
    return _HEADING_AND_VERDICT.sub(banner, text, count=1)


def _mark_json(text: str) -> str:
    return to_json(json.loads(text) | {"passed": False, "error": NOTICE})


def _mark_junit(text: str) -> str:
    suite = ElementTree.fromstring(text)
    case = ElementTree.SubElement(suite, "testcase", classname=suite.get("name", ""), name="up to date")
    ElementTree.SubElement(case, "error", message=NOTICE)
    suite.attrib |= {"tests": str(len(suite)), "errors": "1"}
    return ElementTree.tostring(suite, "unicode")


def _mark_toml(text: str) -> str:
    return f"# {NOTICE}\n{text}"


_MARKERS = {".html": _mark_page, ".json": _mark_json, ".xml": _mark_junit, ".toml": _mark_toml}
