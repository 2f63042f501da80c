"""A report as one HTML file that needs nothing else."""

from importlib.resources import files

from jinja2 import Environment
from markupsafe import Markup

from shortrein.core.text import storable
from shortrein.lab import charts
from shortrein.lab.page import Page

MAX_ROWS = 200


def as_html(page: Page) -> str:
    source = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, trim_blocks=True).from_string(source)
    return str(storable(template.render(page=page, chart_css=Markup(charts.stylesheet()), limit=MAX_ROWS)))
