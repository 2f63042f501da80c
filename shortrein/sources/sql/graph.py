"""Walking declared relations, bounded in depth and size."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from shortrein.core.result import Failed, Found, Result
from shortrein.sources.cells import Row
from shortrein.sources.sql.schema import Schema
from shortrein.sources.sql.tables import Tables, Where
from shortrein.tools.tool import Scope


@dataclass(frozen=True)
class Reached:
    rows: dict[str, list[Row]]
    """The page of the starting table under its name, and what each relation led to under its own."""
    more: bool
    """The starting table has a further page."""


@dataclass(frozen=True)
class Walk:
    start: str
    where: Where
    follow: Sequence[str]
    page: int
    size: int | None


def walk(
    connection: Connection, schema: Schema, tables: Tables, scope: Scope, asked: Walk
) -> Result[Reached]:
    """Each relation starts from the rows last reached in its table. Every step is scoped afresh."""
    size = min(asked.size or schema.max_rows, schema.max_rows)
    first = tables.fetch(connection, scope, asked.start, asked.where, size + 1, (asked.page - 1) * size)
    too_large = Failed(
        "cut_off", f"The walk from {asked.start} reaches over {schema.max_rows} rows (max_rows)."
    )
    if len(first) > size and asked.size is None:
        return too_large
    rows = {asked.start: first[:size]}
    latest = {asked.start: (first[:size], 0)}
    for name in asked.follow:
        relation = schema.relations[name]
        (source, source_field), (target, target_field) = relation.source.split("."), relation.to.split(".")
        if source not in latest:
            return Failed("malformed", f"The relation {name} starts from {source}, which was not reached.")
        origins, depth = latest[source]
        if depth >= schema.max_depth:
            return Failed("cut_off", f"A walk may be {schema.max_depth} relations deep (max_depth).")
        room = schema.max_rows - sum(map(len, rows.values()))
        keys = {row[source_field] for row in origins} - {None}
        rows[name] = tables.fetch(connection, scope, target, {target_field: keys}, room + 1) if keys else []
        if len(rows[name]) > room:
            return too_large
        latest[target] = (rows[name], depth + 1)
    return Found(Reached(rows, more=len(first) > size))
