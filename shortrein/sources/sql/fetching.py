"""Fetching untyped rows. SQLite answers so quickly that SQLAlchemy would add half to a lookup's CPU."""

import sqlite3
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Select, exc
from sqlalchemy.dialects import sqlite

_DIALECT = sqlite.dialect(paramstyle="named")
_LONGEST_LIST = 8


def all_rows(
    connection: Connection, query: Select[Any], values: Mapping[str, Any]
) -> Sequence[Sequence[Any]]:
    """A list among the `values` is for an expanding parameter."""
    lists = {name: value for name, value in values.items() if isinstance(value, list)}
    is_long = any(len(it) > _LONGEST_LIST for it in lists.values())
    if connection.dialect.name != "sqlite" or is_long or not all(map(str.isidentifier, values)):
        return connection.execute(query, values).all()
    sql, constants = _compiled(query, tuple(values), tuple((name, len(it)) for name, it in lists.items()))
    members = {f"{name}_{n}": value for name, it in lists.items() for n, value in enumerate(it, 1)}
    driver: Any = connection.connection.driver_connection
    try:
        return list(driver.execute(sql, {**constants, **values, **members}))
    except sqlite3.Error as error:
        raise exc.DBAPIError.instance(sql, None, error, sqlite3.Error) from error


@lru_cache(maxsize=512)
def _compiled(
    query: Select[Any], names: tuple[str, ...], lengths: tuple[tuple[str, int], ...]
) -> tuple[str, Mapping[str, Any]]:
    blanks = dict.fromkeys(names) | {name: [None] * length for name, length in lengths}
    expanded = query.compile(dialect=_DIALECT).construct_expanded_state(blanks)
    return expanded.statement, expanded.parameters
