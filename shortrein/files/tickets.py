"""Tickets from a file."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from shortrein.core.ticket import Submission
from shortrein.core.validation import explain
from shortrein.files.rows import BadRow, Row, read_rows

_FIELDS = ("external_id", "from", "subject", "body", "in_reply_to")


def read_tickets(path: Path) -> Iterator[tuple[str, Submission] | BadRow]:
    """Each ticket with its place in the file. `id` is the `external_id`; other columns become metadata."""
    return (row if isinstance(row, BadRow) else _ticket(row) for row in read_rows(path))


def _ticket(row: Row) -> tuple[str, Submission] | BadRow:
    cells = dict(row.cells)
    if "external_id" not in cells and "id" in cells:
        cells["external_id"] = cells.pop("id")
    fields = {name: cells.pop(name) for name in _FIELDS if name in cells}
    for optional in ("external_id", "in_reply_to"):
        if fields.get(optional) == "":
            del fields[optional]
    try:
        return row.place, Submission.model_validate({**fields, "metadata": cells})
    except ValidationError as error:
        return BadRow(row.place, explain(error.errors()))
