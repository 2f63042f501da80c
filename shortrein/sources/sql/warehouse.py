"""A company's database, read-only and always within one customer's scope."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import Any, TypeVar

from pydantic import JsonValue, ValidationError
from sqlalchemy import URL, Connection, Select, bindparam, exc, func, select

from shortrein.core.errors import DeskError
from shortrein.core.evidence import Failed, Found, Nothing, Record, Result
from shortrein.core.values import explain
from shortrein.sources.cells import Row, as_text
from shortrein.sources.sql.connection import engine_for, failure_of, first_line, reading
from shortrein.sources.sql.importing import Import
from shortrein.sources.sql.schema import Schema, check_references
from shortrein.sources.sql.sharing import Sharing
from shortrein.sources.sql.table_files import Convert
from shortrein.sources.sql.tables import BadCellError, NoCustomerError, Tables, Where
from shortrein.sources.sql.totals import Totaller, Totals
from shortrein.tools.tool import Scope, Source

# Walking declared relations, bounded in depth and size.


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


T = TypeVar("T")
R = TypeVar("R", bound=Record)
_NONE: Mapping[str, Any] = MappingProxyType({})
_SKIMMED_PER_ROW = 20


class Warehouse(Source):
    """The tables that desk.toml maps, from `Kit.warehouse`. It reads only the scope's own and public rows."""

    def __init__(
        self,
        schema: Schema,
        url: URL,
        setting: str,
        *,
        files: Path | None = None,
        convert: Convert | None = None,
        actions_url: URL | None = None,
        sharing: Sharing | None = None,
    ) -> None:
        """`setting` is the section of desk.toml that messages name. `files` are imported first.

        Without `files`, a schema that names some is read as another process has imported it.
        """
        check_references(schema, setting)
        self._declared, self._setting = schema, setting
        self._actions_url = actions_url or url
        importing = (
            Import(schema, files, self._actions_url, setting, convert, sharing)
            if files or schema.tables
            else None
        )
        try:
            self._import = importing if importing and importing.start() else None
            self._schema = self._import.schema if self._import else schema
            self._engine = engine_for(url, schema.seconds, read_only=True)
            with reading(self._engine, schema.seconds) as connection:
                self._tables = Tables(self._schema, connection, setting)
        except (exc.SQLAlchemyError, ImportError) as error:
            remedy = (
                "Install its driver" if isinstance(error, ImportError) else "See that it is there and running"
            )
            raise DeskError(
                f"Cannot open {url}: {first_line(error)}. {remedy}, or correct {setting}.database_url."
            ) from None
        self._totaller = Totaller(self._schema, self._tables, self._engine.dialect.name, setting)
        self._owners = cache(self._owners_query)
        if failure := self._probe():
            raise DeskError(failure.reason)

    def totals(
        self,
        scope: Scope,
        measures: Sequence[str],
        by: Sequence[str] = (),
        filters: Mapping[str, Any] = _NONE,
    ) -> Result[Totals]:
        """Declared measures, split by declared dimensions. An `=` filter takes one value or a list."""
        schema = self._schema
        return (
            _undeclared("measure", measures, schema.measures)
            or _undeclared("dimension", by, schema.dimensions)
            or _undeclared("filter", filters, schema.filters)
            or self._read(
                lambda connection: Found(
                    self._totaller.totals(connection, scope, measures, tuple(by), filters)
                )
            )
        )

    def walk(
        self,
        scope: Scope,
        start: str,
        where: Where = _NONE,
        follow: Sequence[str] = (),
        *,
        page: int = 1,
        size: int | None = None,
    ) -> Result[Reached]:
        """A table's rows and all that `follow` leads to, or `Failed`; never just some."""
        schema, asked = self._schema, Walk(start, where, follow, page, size)
        return (
            _undeclared("table", [start], schema.mapping)
            or _undeclared("relation", follow, schema.relations)
            or _undeclared("field", where, schema.mapping[start].columns)
            or self._read(lambda connection: walk(connection, schema, self._tables, scope, asked))
        )

    def skim(
        self, scope: Scope, table: str, fields: Sequence[str], where: Where = _NONE
    ) -> Result[list[tuple[Any, ...]]]:
        """A few fields of each row, in no order, for choosing among more rows than a walk could read."""
        schema, most = self._schema, self._schema.max_rows * _SKIMMED_PER_ROW

        def skim(connection: Connection) -> Result[list[tuple[Any, ...]]]:
            rows = self._tables.skim(connection, scope, table, fields, where, most + 1)
            too_many = Failed("cut_off", f"{table} has over {most} rows to choose among (max_rows).")
            return too_many if len(rows) > most else Found(rows)

        return (
            _undeclared("table", [table], schema.mapping)
            or _undeclared("field", [*fields, *where], schema.mapping[table].columns)
            or self._read(skim)
        )

    def records(self, scope: Scope, table: str, kind: type[R]) -> Result[list[R]]:
        """A table's rows as records, whose fields bear the mapping's names."""
        found = self.walk(scope, table)
        if not isinstance(found, Found):
            return found
        try:
            return Found([kind.model_validate(row, extra="ignore") for row in found.value.rows[table]])
        except ValidationError as error:
            return Failed("malformed", f"A row does not fit {kind.__name__}: {explain(error.errors())}.")

    @property
    def is_a_copy(self) -> bool:
        """It holds exports of another system, which an action here does not change."""
        return self._import is not None and not self._declared.self_contained

    def is_writable(self, table: str) -> bool:
        return self.has(table) and not self._schema.mapping[table].query

    def has(self, table: str, field: str | None = None) -> bool:
        """Whether an optional table or column is there. Imported files have them all, perhaps empty."""
        return self._tables.has(table, field)

    def identify(self, field: str, address: str) -> Result[str]:
        """The owner of the rows whose `table.field` is this address, in any case. It is unscoped."""
        query, read = self._owners(field)
        found = self._read(lambda connection: Found(connection.execute(query, {"address": address}).all()))
        if not isinstance(found, Found):
            return found
        owners = {
            read(owner) for owner, known in found.value if _same_address(as_text(known).strip(), address)
        }
        if len(owners) > 1:
            return Failed("malformed", "Several customers have this address.")
        return Found(owners.pop()) if owners else Nothing("No customer has this address.")

    def owners(self, table: str, where: Where, empty: Sequence[str] = ()) -> Result[list[str]]:
        """The customers who have such a row, with these fields empty. Unscoped, so not for a tool."""
        if failure := _undeclared("table", [table], self._schema.mapping) or _undeclared(
            "field", [*where, *empty], self._schema.mapping[table].columns
        ):
            return failure
        return self._read(lambda connection: Found(self._tables.owners(connection, table, where, empty)))

    def describe(self) -> JsonValue:
        decisive = Schema.model_fields.keys() - {"database_url", "actions_url", "tables"}
        return self._declared.model_dump(mode="json", by_alias=True, exclude_defaults=True, include=decisive)

    def health(self) -> Failed | None:
        if self._import and (failure := self._import.refresh()):
            return Failed(failure.fault, self._import.problem or failure.reason)
        return self._probe()

    def _read(self, query: Callable[[Connection], Result[T]]) -> Result[T]:
        if self._import and (failure := self._import.refresh()):
            return failure
        try:
            with reading(self._engine, self._schema.seconds) as connection:
                return query(connection)
        except NoCustomerError:
            return Failed("forbidden", "The sender is not a known customer.")
        except BadCellError as error:
            return Failed("malformed", str(error))
        except exc.SQLAlchemyError as error:
            return failure_of(error, self._setting, self._schema.seconds)

    def _probe(self) -> Failed | None:
        """Has the database plan each table's query, for no rows, so its message can quote none."""
        name = next(iter(self._schema.mapping))
        try:
            with reading(self._engine, self._schema.seconds) as connection:
                for name in self._schema.mapping:
                    self._tables.fetch(connection, Scope(""), name, {}, 0)
        except exc.SQLAlchemyError as error:
            fault = failure_of(error, self._setting, self._schema.seconds)
            return Failed(fault.fault, f"Cannot read {name}: {first_line(error)}. {fault.reason}")
        return None

    def _owners_query(self, field: str) -> tuple[Select[Any, Any], Callable[[object], str]]:
        table = self._tables[field.partition(".")[0]]
        owner = table.fields[table.declared.owner or ""]
        matching = func.lower(self._tables.field(field).selected) == func.lower(bindparam("address"))
        owners = select(owner.selected, self._tables.field(field).selected).where(
            matching, owner.selected.is_not(None)
        )
        return owners, owner.read


def _same_address(ours: str, theirs: str) -> bool:
    """A database's collation may take ä for a. Both cases are compared: the Kelvin sign lowers to k."""
    return ours.lower() == theirs.lower() and ours.upper() == theirs.upper()


def _undeclared(kind: str, names: Iterable[str], declared: Mapping[str, object]) -> Failed | None:
    if set(names) <= declared.keys():
        return None
    return Failed("malformed", f"That {kind} is not declared. These are: {', '.join(declared)}.")
