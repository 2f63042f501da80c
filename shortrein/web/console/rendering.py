"""Templates, and the filters that put values into words. Everything is escaped."""

import json
from datetime import UTC, datetime

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from shortrein.core.text import printable
from shortrein.lab.svg import percent
from shortrein.web.console import assets, wording


def render(template: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(_environment.get_template(template).render(values), status)


def age(since: datetime) -> str:
    minutes = max(int((datetime.now(UTC) - since).total_seconds()) // 60, 0)
    if minutes < 60:
        return f"{minutes} min" if minutes else "just now"
    return f"{minutes // 60} h" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days"


def words(name: str) -> str:
    return str(name).replace("_", " ").capitalize()


def _as_json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False)


def _shown(value: object) -> object:
    """Control characters could make a customer's text read as something else."""
    if value is None:
        return ""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_environment = Environment(
    loader=PackageLoader(__package__ or ""),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters.update(age=age, words=words, percent=percent, json=_as_json)
_environment.globals.update(asset=assets.address, wording=wording)
