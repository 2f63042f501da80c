"""Typed records from a file that must be right as a whole, such as a shop table or labelled examples."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from shortrein.core.errors import InputError
from shortrein.core.validation import explain
from shortrein.files.rows import BadRow, read_rows

M = TypeVar("M", bound=BaseModel)


def read_records(path: Path, model: type[M]) -> Iterator[M]:
    """Each row as a `model`. Other columns are ignored, and an empty cell takes the field's default."""
    for row in read_rows(path):
        if isinstance(row, BadRow):
            raise InputError(f"{row}.")
        cells = {name: cell.strip() if isinstance(cell, str) else cell for name, cell in row.cells.items()}
        try:
            yield model.model_validate(
                {k: v for k, v in cells.items() if k in model.model_fields and v != ""}
            )
        except ValidationError as error:
            columns = ", ".join(row.cells)
            raise InputError(f"{row.place}: {explain(error.errors())}. Its columns: {columns}.") from None
