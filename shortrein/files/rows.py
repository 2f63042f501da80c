"""Rows from CSV, TSV, JSON, JSON Lines and xlsx, as a stream. One bad row does not stop a file."""

from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from shortrein.core.errors import InputError
from shortrein.files.delimited import delimited_rows
from shortrein.files.json_rows import json_rows
from shortrein.files.row import BadRow, Row
from shortrein.files.text import decode, open_bytes

__all__ = ["TABLE_SUFFIXES", "BadRow", "Row", "format_of", "read_rows", "suffix_of"]

Format = Literal["delimited", "json", "workbook"]

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".json", ".jsonl", ".ndjson", ".xlsx", ".xlsm")


def read_rows(path: Path, expect: Collection[str] = (), sheet: str | None = None) -> Iterator[Row | BadRow]:
    """Raises `InputError` at once if the file as a whole cannot be read.

    `expect` names columns that the caller hopes for. They show where the header is, and which sheet is meant.
    """
    match format_of(path):
        case "workbook":
            from shortrein.files.workbook import workbook_rows

            rows = workbook_rows(path, expect, sheet)
        case "json":
            rows = json_rows(path, expect)
        case "delimited":
            rows = delimited_rows(path, expect)
    return chain(list(islice(rows, 1)), rows)


def suffix_of(path: Path) -> str:
    """In lower case, and without a final .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def format_of(path: Path) -> Format:
    with open_bytes(path) as file:
        start = file.read(4096)
    suffix = suffix_of(path)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path.name} is an old or password-protected Office file. Save it as xlsx or CSV.")
    if suffix not in (*TABLE_SUFFIXES, ".txt", ""):
        raise InputError(f"Cannot read {path}: use a .csv, .tsv, .json, .jsonl or .xlsx file.")
    if start.startswith(b"PK\x03\x04") or suffix in (".xlsx", ".xlsm"):
        return "workbook"
    opening = "".join(decode(start).split())
    is_json = suffix in (".json", ".jsonl", ".ndjson") or opening.startswith(('{"', '[{"'))
    return "json" if is_json else "delimited"
