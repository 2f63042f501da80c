"""A file of measurements, read by column."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from shortrein.core.errors import InputError
from shortrein.core.text import storable
from shortrein.files.numbers import number_readings
from shortrein.files.row import BadRow, Row, column_name
from shortrein.files.rows import read_rows
from shortrein.files.spelling import Spelling

Flags = NDArray[np.bool_]

_TRUE = "true t yes y right correct pass wahr vrai verdadero verdadeiro vero waar ja oui sí sim"
_FALSE = "false f no n wrong incorrect fail falsch faux falso onwaar nein nee non não"
_TRUTHS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_NO_NUMBER = ("", "na", "n/a", "#n/a", "nan", "null", "none")


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Sequence[Row]

    @classmethod
    def read(cls, path: Path, *expect: str) -> Self:
        """A bad row stops the file: figures from part of it would mislead."""
        rows = []
        for row in read_rows(path, expect):
            if isinstance(row, BadRow):
                raise InputError(f"{row}.")
            rows.append(row)
        if not rows:
            raise InputError(f"{path.name} has no rows, so there is nothing to measure.")
        return cls(path.name, rows)

    def first_of(self, *columns: str) -> str | None:
        return next((name for name in columns if any(name in row.cells for row in self.rows)), None)

    def texts(self, column: str) -> list[str]:
        name = column_name(column)
        if not self.first_of(name):
            known = ", ".join(dict.fromkeys(key for row in self.rows for key in row.cells))
            raise InputError(f"{self.name} has no column {column!r}. Its columns: {known}.")
        cells = (row.cells.get(name) for row in self.rows)
        return ["" if cell is None else str(storable(cell)).strip() for cell in cells]

    def labels(self, column: str) -> list[str]:
        texts = self.texts(column)
        if "" in texts:
            raise InputError(f"{self.rows[texts.index('')].place}: {column} is empty. Fill it in.")
        return texts

    def flags(self, column: str) -> Flags:
        texts = self.texts(column)
        truths = {text: _truth(text) for text in set(texts)}
        for row, text in zip(self.rows, texts, strict=True):
            if truths[text] is None:
                found = repr(text[:40]) if text else "empty"
                raise InputError(f"{row.place}: {column} is {found}. Write true or false, or 1 or 0.")
        return np.array([truths[text] for text in texts])

    def values(self, column: str) -> Sequence[float | str | None]:
        """Numbers if every filled cell is one, else text. An empty cell is None, as is NA among numbers."""
        written = self.texts(column)
        texts = ["" if text.lower() in _NO_NUMBER else text for text in written]
        if not all(number_readings(text) for text in texts if text):
            return [text or None for text in written]
        spelling = Spelling(lambda: texts)
        try:
            return [float(spelling.number(text)) if text else None for text in texts]
        except ValueError as error:
            raise InputError(f"{self.name}: {column}: {error}.") from None


def _truth(text: str) -> bool | None:
    if text.lower() in _TRUTHS:
        return _TRUTHS[text.lower()]
    return next((number == 1 for number in number_readings(text).values() if number in (0, 1)), None)
