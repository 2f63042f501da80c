"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

from shortrein.core.errors import InputError
from shortrein.files.grid import HEADER_WITHIN, Line, count_known, extent, find_header, rows_of
from shortrein.files.row import BadRow, Row
from shortrein.files.text import open_text

SEPARATORS = ",;\t|"
_SAMPLE_CHARACTERS = 64 * 1024
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n', re.I)

csv.field_size_limit(16 * 1024 * 1024)


def delimited_rows(path: Path, expect: Collection[str]) -> Iterator[Row | BadRow]:
    with open_text(path) as text:
        sample = text.read(_SAMPLE_CHARACTERS)
        if sample.count("\0") * 20 > len(sample) or sample.startswith("%PDF"):
            raise InputError(f"{path.name} is not a text file. Save it as CSV or xlsx.")
        text.seek(0)
        hint = _EXCEL_HINT.match(sample)
        separator = hint[1] if hint else max(SEPARATORS, key=lambda one: _fit(sample, one, expect))
        lines = _lines(path.name, text, separator)
        yield from rows_of(islice(lines, 1 if hint else 0, None), expect)


def _fit(sample: str, separator: str, expect: Collection[str]) -> tuple[int, bool, float, int]:
    """How well a separator explains the top of the file. Larger is better."""
    lines = islice(_lines("", io.StringIO(sample), separator), HEADER_WITHIN)
    top = [() if isinstance(line, BadRow) else line[1] for line in lines] or [()]
    header, *body = top[find_header(top, expect) :]
    regular = sum(len(cells) == len(header) for cells in body) / max(len(body), 1)
    return count_known(header, expect), extent(header) > 1, regular, extent(header)


def _lines(name: str, text: Iterable[str], separator: str) -> Iterator[Line]:
    latest = ""
    watched = (latest := line for line in text)
    # Strict, or one stray quote would silently swallow every row up to the next.
    reader = csv.reader(watched, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        first = reader.line_num + 1
        try:
            yield f"{name} line {first}", next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if separator == "\t" and reader.line_num == first and latest.count('"') % 2 == 0:
                # Databases write tab-separated text without quoting, so a cell may open with a quotation.
                yield f"{name} line {first}", latest.removesuffix("\n").split("\t")
                continue
            lines = f"lines {first} to {reader.line_num}" if reader.line_num > first else f"line {first}"
            remedy = 'close it, and write a quote inside quoted text as ""'
            yield BadRow(f"{name} {lines}", f"a quote is not closed where its cell ends ({error}); {remedy}")
