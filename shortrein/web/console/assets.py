"""The stylesheet, script and icon. Their address carries their hash, so browsers may keep them."""

from functools import cache
from pathlib import Path

from fastapi import APIRouter, Response

from shortrein.core.errors import NotFoundError
from shortrein.core.hashing import digest_bytes
from shortrein.lab import charts

router = APIRouter()

_FOLDER = Path(__file__).with_name("static")
_MEDIA_TYPES = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}
_SHEETS = ("base.css", "layout.css", "lists.css", "ticket.css", "dashboard.css")


@router.get("/static/{name}")
async def asset(name: str) -> Response:
    if name not in _MEDIA_TYPES:
        raise NotFoundError("There is no such file.")
    return Response(_content(name), 200, {"Cache-Control": "max-age=31536000, immutable"}, _MEDIA_TYPES[name])


@cache
def address(name: str) -> str:
    return f"/console/static/{name}?v={digest_bytes(_content(name))[:12]}"


@cache
def _content(name: str) -> bytes:
    if name == "console.css":
        return b"\n".join([charts.stylesheet().encode(), *map(_content, _SHEETS)])
    return (_FOLDER / name).read_bytes()
