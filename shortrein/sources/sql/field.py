"""A mapped field: how it is selected, compared, read and written."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, Literal
from uuid import UUID

from sqlalchemy import ColumnElement, Numeric, String, case, cast, func, literal, null, types

from shortrein.core.text import storable
from shortrein.sources.cells import READERS, TRUTH, as_date, as_number, as_text, as_truth
from shortrein.sources.sql.schema import ColumnMap

Storage = Literal["integer", "number", "single", "money", "text", "uuid", "untyped", "other"]


class BadCellError(Exception):
    """Its message names the setting, and never the cell, which may be a customer's."""


def storage_of(kind: types.TypeEngine[Any]) -> Storage:
    match kind:
        case types.Enum():
            return "other"
        case types.Integer():
            return "integer"
        case types.REAL():
            return "single"
        case types.Numeric() | types.Float():
            return "number"
        case types.String():
            return "text"
        case types.Uuid():
            return "uuid"
        case types.NullType():
            return "untyped"
    return "money" if type(kind).__name__ == "MONEY" else "other"


@dataclass(frozen=True, eq=False)
class Field:
    setting: str
    declared: ColumnMap
    column: ColumnElement[Any] | None
    storage: Storage
    dialect: str

    @cached_property
    def selected(self) -> ColumnElement[Any]:
        if self.column is None:
            return null() if self.declared.value is None else literal(as_text(self.declared.value))
        if self.declared.words:
            lowered = _lowered(self.column)
            return case(self._meanings(), value=lowered, else_=lowered)
        return cast(self.column, Numeric) if self.storage == "money" else self.column

    @cached_property
    def compared(self) -> ColumnElement[Any]:
        """What `bound` values are compared with. An id is left bare, so that its index is used."""
        if self.declared.type == "date":
            return func.nullif(func.substr(cast(self.selected, String), 1, 10), "", type_=String)
        if self.declared.type == "truth":
            return _true_or_false(self.selected)
        if self.declared.type == "number":
            return (
                cast(self.selected, Numeric(38, 10)) if self.storage in ("text", "untyped") else self.selected
            )
        return cast(self.selected, String) if self.storage in ("untyped", "other") else self.selected

    def read(self, cell: object) -> Any:
        if cell is None or (cell == "" and self.declared.type != "text"):
            return None
        try:
            value: Any = READERS[self.declared.type](cell)
            return value.scaleb(-self.declared.decimals) if self.declared.decimals else value
        except (ValueError, TypeError, ArithmeticError):
            raise BadCellError(f"{self.setting} holds a value that is not a {self.declared.type}.") from None

    def bound(self, value: object) -> object:
        """None, which matches no row, for a value that the column could not hold."""
        try:
            return self._spelt(value)
        except (ValueError, TypeError, ArithmeticError):
            return None

    def all_bound(self, values: Iterable[object]) -> list[object]:
        return [bound for bound in map(self.bound, values) if bound is not None]

    def stored(self, value: Any) -> object:
        if words := self.declared.words.get(value):
            value = words[0]
        elif self.declared.decimals and value is not None:
            value = as_number(value).scaleb(self.declared.decimals)
            if value != value.to_integral_value():
                raise BadCellError(f"{self.setting} cannot hold a part of its smallest unit.")
            value = int(value)
        if value is None or (isinstance(value, bool) and self.storage != "text"):
            return value
        return value if isinstance(value, date) and self.dialect != "sqlite" else as_text(value)

    def _spelt(self, value: object) -> object:
        text = as_text(value)
        if storable(text) != text:
            return None
        if self.declared.type == "date":
            return as_date(value).isoformat()
        if self.declared.type == "truth":
            return as_text(as_truth(value))
        if self.declared.type == "number":
            number = as_number(text).scaleb(self.declared.decimals)
            return float(number) if self.dialect == "sqlite" else number
        if self.dialect == "sqlite" or self.declared.words or self.storage in ("text", "untyped", "other"):
            return text  # SQLite converts it to the column's type
        return UUID(text) if self.storage == "uuid" else self._as_stored_number(text)

    def _as_stored_number(self, text: str) -> object:
        number = as_number(text)
        if abs(number) >= 2**63 or as_text(number) != text:
            return None
        return int(text) if self.storage == "integer" else number

    def _meanings(self) -> dict[str, str]:
        """A word of theirs that only looks like one of ours must not pass for it."""
        return {ours: f"{ours} (unmapped)" for ours in self.declared.words} | self.declared.meanings()


def _lowered(column: ColumnElement[Any]) -> ColumnElement[Any]:
    return func.lower(func.trim(cast(column, String)))


def _true_or_false(column: ColumnElement[Any]) -> ColumnElement[Any]:
    """`as_truth` in SQL, so that `yes`, 1 and a stock of 9 fall into one group."""
    word = func.nullif(_lowered(column), "", type_=String)
    count = cast(word, Numeric(38, 10))
    by_count = case((count > 0, "true"), (count <= 0, "false"))
    return case({each: as_text(truth) for each, truth in TRUTH.items()}, value=word, else_=by_count)
