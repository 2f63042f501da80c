"""What SQL spells differently for each database, and time by the database's clock."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

from sqlalchemy import JSON, ColumnElement, Connection, Double, Insert, Table, column, literal
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.expression import FunctionElement


def insert_new(connection: Connection, table: Table) -> Insert:
    """An insert that skips rows which break a unique constraint."""
    return _insert_new(connection.dialect.name, table)


def elements_of(array: ColumnElement[Any]) -> ColumnElement[Any]:
    """A row for each element of a JSON array, so that one prepared statement takes a batch of any size."""
    return _elements(array).table_valued(column("value", JSON)).c.value


def among(number: ColumnElement[int], numbers: Sequence[int]) -> ColumnElement[bool]:
    """`in_` for thousands, which would be slow as a parameter each."""
    return number.bool_op("IN")(_numbers(literal(numbers, JSON)))


class parsed(FunctionElement[Any]):
    """Text that holds JSON, as a value for a JSON column."""

    type = JSON()
    inherit_cache = True


class _elements(FunctionElement[Any]):
    name = "elements"
    inherit_cache = True


class _numbers(FunctionElement[Any]):
    inherit_cache = True


@cache
def _insert_new(dialect: str, table: Table) -> Insert:
    if dialect == "sqlite":
        return sqlite.insert(table).on_conflict_do_nothing()
    return postgresql.insert(table).on_conflict_do_nothing()


def spell(function: type[FunctionElement[Any]], **templates: str) -> None:
    """Give a function its SQL for each database. `{}` stands for its arguments."""

    @compiles(function)
    def spelled(element: FunctionElement[Any], compiler: Any, **options: Any) -> str:
        return templates[compiler.dialect.name].format(compiler.process(element.clauses, **options))


spell(_elements, sqlite="json_each({})", postgresql="json_array_elements({})")
spell(
    _numbers,
    sqlite="(SELECT value FROM json_each({}))",
    postgresql="(SELECT CAST(value AS BIGINT) FROM json_array_elements_text({}))",
)
spell(parsed, sqlite="{}", postgresql="CAST({} AS JSON)")


# Time, by the database's clock: runners on several machines must agree on when a lease ends.


class now(FunctionElement[float]):
    """Seconds since the epoch."""

    type = Double()
    inherit_cache = True


spell(
    now,
    sqlite="((julianday('now') - 2440587.5) * 86400.0)",
    postgresql="CAST(EXTRACT(EPOCH FROM statement_timestamp()) AS DOUBLE PRECISION)",
)


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
