"""A report as one HTML file that needs nothing else."""

import re
from importlib.resources import files

from jinja2 import Environment
from markupsafe import Markup, escape

from shortrein.core.text import storable
from shortrein.lab import charts
from shortrein.lab.page import Page

MAX_ROWS = 200


def as_html(page: Page) -> str:
    source = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    environment = Environment(autoescape=True, trim_blocks=True)
    environment.filters["with_code"] = _with_code
    template = environment.from_string(source)
    return str(storable(template.render(page=page, chart_css=Markup(charts.stylesheet()), limit=MAX_ROWS)))


def _with_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)))
