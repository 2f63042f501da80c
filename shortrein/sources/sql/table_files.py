"""Reading a mapped table from a file."""

import re
from collections import Counter
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, create_model

from shortrein.core.errors import DeskError
from shortrein.files.records import read_records
from shortrein.files.row import Row, letters
from shortrein.files.rows import TABLE_SUFFIXES, read_rows, suffix_of
from shortrein.sources.cells import as_text, as_truth
from shortrein.sources.sql.references import unknown_name
from shortrein.sources.sql.schema import ColumnMap, TableMap

Cells = dict[str, str | None]


def _truth(cell: object) -> bool:
    try:
        return as_truth(cell)
    except ArithmeticError:
        raise ValueError(f"write {cell!r} as true or false") from None


_TYPES: dict[str, Any] = {
    "text": str,
    "number": Decimal,
    "date": date,
    "truth": Annotated[bool, BeforeValidator(_truth)],
}


def find_file(files: Path, name: str, declared: TableMap, setting: str) -> Path:
    """In a folder, the file named as the table. In a workbook, its columns will tell the sheet."""
    if files.is_file():
        return files
    if not files.is_dir():
        raise DeskError(f"There are no tables at {files}. Correct {setting}.tables.")
    wanted = declared.table or name
    known = sorted(file for file in files.iterdir() if suffix_of(file) in TABLE_SUFFIXES)
    found = [
        file for file in known if letters(wanted) in map(letters, (file.name, file.name.partition(".")[0]))
    ]
    found = [file for file in found if not file.name.startswith("~$")]
    if len(found) > 1:
        raise DeskError(f"{files} has both {found[0].name} and {found[1].name}. Remove one.")
    if not found:
        needed = ", ".join(field for field, how in declared.columns.items() if not how.optional)
        raise DeskError(
            f"The table {wanted}.csv is missing from {files}. It needs the columns {needed}. "
            f"If it has another name, give that as {setting}.mapping.{name}.table."
        )
    return found[0]


def read_table(file: Path, declared: TableMap, setting: str) -> list[Cells]:
    """Every cell as text, in one spelling, so that amounts stay exact on SQLite."""
    fields = {name: how for name, how in declared.columns.items() if declared.column_of(name)}
    if file.stat().st_size == 0:
        raise DeskError(f"{file} is empty. Export it again; a table with no rows still has its headings.")
    _check_headings(file, fields, setting)
    shapes: dict[str, Any] = {name: _shape(how) for name, how in fields.items()}
    headings = {name: how.column or name for name, how in fields.items()}
    records = read_records(file, create_model("Record", **shapes), headings)
    rows = [{name: None if cell is None else as_text(cell) for name, cell in record} for record in records]
    _mend_ids(rows, [name for name, how in fields.items() if how.type == "text"])
    if declared.key:
        for key, count in Counter(row[declared.key] for row in rows).most_common(1):
            if count > 1:
                raise DeskError(
                    f"{file.name} has {count} rows whose {headings[declared.key]} is {key}. Keep one."
                )
    return rows


def _mend_ids(rows: list[Cells], fields: list[str]) -> None:
    """A data frame writes a column of ids that has gaps as 17850.0, which would match no other table's."""
    for field in fields:
        if all(re.fullmatch(r"\d+\.0", cell) for row in rows if (cell := row[field])):
            for row in rows:
                row[field] = (row[field] or "").removesuffix(".0") or None


def _shape(how: ColumnMap) -> tuple[Any, Any]:
    kind = str if how.words else _TYPES[how.type]
    return (kind | None, None) if how.optional else (kind, ...)


def _check_headings(file: Path, fields: dict[str, ColumnMap], setting: str) -> None:
    expected = [how.column or name for name, how in fields.items()]
    first = next((row for row in read_rows(file, expected) if isinstance(row, Row)), None)
    if first is None or suffix_of(file).startswith(
        (".json", ".ndjson")
    ):  # a JSON record may leave a field out
        return
    for (name, how), heading in zip(fields.items(), expected, strict=True):
        if (how.column or not how.optional) and letters(heading) not in map(letters, first.cells):
            raise unknown_name(f"{setting}.columns.{name}", f"column of {file.name}", heading, first.cells)
