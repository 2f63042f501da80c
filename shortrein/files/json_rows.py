"""JSON and JSON Lines, told apart by what is in the file and not by its name."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, TextIO

from shortrein.core.errors import InputError
from shortrein.files.grid import count_known
from shortrein.files.row import BadRow, Row, column_name
from shortrein.files.text import open_text

MAX_VALUE_CHARACTERS = 64 * 1024 * 1024
_CHUNK = 64 * 1024
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_WRAPPERS = ("tickets", "items", "results", "data", "records", "rows", "messages", "payload")
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)  # Python writes NaN for no value


def json_rows(path: Path, expect: Collection[str]) -> Iterator[Row | BadRow]:
    with open_text(path) as text:
        start = text.read(_CHUNK).lstrip()
        text.seek(0)
        if re.match(r"\[\s*[{\]]", start):
            yield from _array(path.name, text)
        elif start.startswith("{") and not _is_line_by_line(start):
            yield from _document(path.name, text, expect)
        else:
            yield from _lines(path.name, text, expect)


def _is_line_by_line(start: str) -> bool:
    first, _, rest = start.partition("\n")
    return not rest.strip() or first.rstrip(" ,").endswith("}") or rest.lstrip("\n").startswith("{")


def _lines(name: str, text: TextIO, expect: Collection[str]) -> Iterator[Row | BadRow]:
    for number, line in enumerate(text, 1):
        if content := line.strip().lstrip("\ufeff").removesuffix(","):
            try:
                yield from _records(f"{name} line {number}", _DECODER.decode(content), expect)
            except (ValueError, RecursionError) as error:
                yield BadRow(f"{name} line {number}", f"invalid JSON ({getattr(error, 'msg', error)})")


def _document(name: str, text: TextIO, expect: Collection[str]) -> Iterator[Row | BadRow]:
    content = text.read(MAX_VALUE_CHARACTERS)
    if text.read(1):
        raise InputError(f"{name} is one JSON object of over 64 MiB. Save it as an array or as JSON Lines.")
    try:
        value = _DECODER.decode(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}.") from None
    yield from _records(name, value, expect)


def _array(name: str, text: TextIO) -> Iterator[Row | BadRow]:
    """One item in memory at a time."""
    buffer, at, number = text.read(_CHUNK).lstrip(), 1, 1
    while True:
        at = gap.end() if (gap := _BETWEEN_ITEMS.match(buffer, at)) else at
        if buffer.startswith("]", at):
            break
        try:
            value, at = _DECODER.raw_decode(buffer, at)
        except (ValueError, RecursionError) as error:
            more = text.read(max(_CHUNK, len(buffer) - at))
            if not more or len(buffer) > MAX_VALUE_CHARACTERS:
                problem = f"invalid JSON ({getattr(error, 'msg', error)}); nothing after it could be read"
                yield BadRow(f"{name} item {number}", problem)
                return
            buffer, at = buffer[at:] + more, 0
        else:
            yield _record(f"{name} item {number}", value)
            number += 1
    if (buffer[at + 1 :] + text.read(_CHUNK)).strip():
        yield BadRow(name, "there is more after the array's closing bracket; put it in a file of its own")


def _records(place: str, value: object, expect: Collection[str]) -> Iterator[Row | BadRow]:
    if (items := _wrapped(value, expect)) is not None:
        yield from (_record(f"{place} item {number}", item) for number, item in enumerate(items, 1))
    else:
        yield _record(place, value)


def _wrapped(value: object, expect: Collection[str]) -> list[Any] | None:
    """The rows of a page from an API, such as {"tickets": [...], "count": 2}. None for a row."""
    if not isinstance(value, dict):
        return None
    lists = (value[key] for key in _WRAPPERS if isinstance(value.get(key), list))
    items: list[Any] | None = max(lists, key=len, default=None)
    if items is None or (items and not isinstance(items[0], dict)):
        return None
    outside, inside = count_known(list(value), expect), count_known(list(items[0] if items else ()), expect)
    if outside or inside:
        return items if inside > outside else None
    has_prose = any(isinstance(cell, str) and " " in cell for cell in value.values())
    return None if "id" in value or has_prose else items


def _record(place: str, value: object) -> Row | BadRow:
    if not isinstance(value, dict):
        return BadRow(place, "expected a JSON object")
    return Row(place, {column_name(key): cell for key, cell in value.items()})
