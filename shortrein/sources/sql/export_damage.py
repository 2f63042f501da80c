"""What spreadsheets and data frames do to a column of text, and what can be done about it."""

import re
from pathlib import Path

from shortrein.core.errors import DeskError
from shortrein.sources.sql.schema import ColumnMap

_NO_VALUE = {"NULL", "null", "\\N", "NaN", "nan", "N/A", "n/a", "#N/A"}
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d\d")


def mended(cells: list[str | None], how: ColumnMap, file: Path, heading: str) -> list[str | None]:
    if rounded := next((cell for cell in cells if cell and _ROUNDED.fullmatch(cell)), None):
        raise DeskError(
            f"{file.name}: {heading} holds {rounded}, a long number that a spreadsheet has rounded. "
            "Export it again with that column as text."
        )
    if how.optional:
        cells = [None if cell in _NO_VALUE else cell for cell in cells]
    # A data frame writes a column of ids that has gaps as 17850.0, which would match no other table's.
    if all(re.fullmatch(r"\d+\.0", cell) for cell in cells if cell):
        return [cell and cell.removesuffix(".0") for cell in cells]
    return cells
