"""CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_FORMULA_WITHIN = re.compile(r'(?<=[;\t\r\n])(?=[ "]{0,20}(=|[+\-@]\S{0,100}[(|]))')
"""Where the list separator is a semicolon, Excel starts a new cell at each one, and at each line end."""
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def write_row(file: TextIO, cells: Iterable[object]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    csv.writer(file).writerow(map(_inert, cells))


def _inert(cell: object) -> str:
    text = "" if cell is None else _FORMULA_WITHIN.sub("'", str(cell))
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
