"""Self-contained HTML reports: escaped templates with inline SVG plots."""

import io
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure

from teeter.common.files import write_file

_STYLE: Any = {
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "grid.alpha": 0.3,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "text.parse_math": False,  # a $ in a user's name is a $
}


def plot_style() -> Any:
    """Draw figures and call `inline_svg` inside this context."""
    return rc_context(_STYLE)


def inline_svg(figure: Figure) -> Markup:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])


def write_report(path: Path, template: Path, **values: Any) -> None:
    """`template` extends "report.html", which takes `title` and an optional `report` for its verdict."""
    loader = jinja2.FileSystemLoader([template.parent, Path(__file__).parent])
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    write_file(path, environment.get_template(template.name).render(values))
