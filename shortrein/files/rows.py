"""Rows from CSV, TSV, JSON and JSON Lines. One bad row does not stop a file."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shortrein.core.errors import InputError
from shortrein.files.text import read_text

csv.field_size_limit(16 * 1024 * 1024)


@dataclass(frozen=True)
class Row:
    place: str
    """The file and line, for messages."""
    cells: dict[str, Any]
    """By column name, in lower case with underscores."""


@dataclass(frozen=True)
class BadRow:
    place: str
    problem: str

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}"


def read_rows(path: Path) -> Iterator[Row | BadRow]:
    """Raises `InputError` at once if the file as a whole cannot be read."""
    text = read_text(path)
    match path.suffix.lower():
        case ".jsonl" | ".ndjson":
            return _json_lines(path.name, text)
        case ".json":
            return _json(path.name, text)
        case ".csv" | ".tsv":
            return _delimited(path.name, text)
    raise InputError(f"Cannot read {path}: use a .csv, .tsv, .json or .jsonl file.")


def _column(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _record(place: str, value: object) -> Row | BadRow:
    if not isinstance(value, dict):
        return BadRow(place, "expected a JSON object")
    return Row(place, {_column(key): cell for key, cell in value.items()})


def _json_lines(name: str, text: str) -> Iterator[Row | BadRow]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            yield _record(f"{name} line {number}", json.loads(line))
        except (ValueError, RecursionError) as error:
            yield BadRow(f"{name} line {number}", f"invalid JSON ({getattr(error, 'msg', error)})")


def _json(name: str, text: str) -> Iterator[Row | BadRow]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}.") from None
    records = value if isinstance(value, list) else [value]
    return (_record(f"{name} item {number}", record) for number, record in enumerate(records, 1))


def _delimited(name: str, text: str) -> Iterator[Row | BadRow]:
    first_line = text.lstrip().partition("\n")[0]
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=max(",;\t", key=first_line.count))
    filled = (cells for cells in reader if any(cell.strip() for cell in cells))
    header = [_column(cell) for cell in next(filled, [])]
    for cells in filled:
        place = f"{name} line {reader.line_num}"
        if any(cell.strip() for cell in cells[len(header) :]):
            yield BadRow(place, f"{len(cells)} cells under {len(header)} columns; quote text that has commas")
        else:
            yield Row(place, dict(zip(header, cells + [""] * len(header), strict=False)))
