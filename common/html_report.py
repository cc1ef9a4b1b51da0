"""Self-contained HTML reports, from templates that escape what they are given."""

from pathlib import Path
from typing import Any

import jinja2


def render_report(template: Path, **values: Any) -> str:
    """`template` extends "report.html", which takes `title` and an optional `report` for its verdict."""
    loader = jinja2.FileSystemLoader([template.parent, Path(__file__).parent])
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    return environment.get_template(template.name).render(values)
