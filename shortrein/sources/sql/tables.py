"""Mapped fields and tables, matched against the database's own. Every statement gets its scope here."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Connection,
    Inspector,
    Numeric,
    Select,
    String,
    TableClause,
    bindparam,
    case,
    cast,
    column,
    exc,
    false,
    func,
    inspect,
    literal,
    literal_column,
    null,
    select,
    table,
    true,
)

from shortrein.core.values import storable
from shortrein.sources.cells import READERS, TRUTH, Row, as_date, as_number, as_text, as_truth
from shortrein.sources.sql.columns import Storage, query_columns, table_columns, verbatim
from shortrein.sources.sql.fetching import all_rows
from shortrein.sources.sql.schema import ColumnMap, MappingError, Schema, TableMap, unknown_name
from shortrein.tools.tool import Scope

# A mapped field: how it is selected, compared, read and written.


_PLAIN = {str, type(None)}


class BadCellError(Exception):
    """Its message names the setting, and never the cell, which may be a customer's."""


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

    def read_all(self, cells: Sequence[object]) -> Sequence[Any]:
        """Most columns are plain text, which needs no reading."""
        if self.declared.type == "text" and _PLAIN.issuperset(map(type, cells)):
            return cells
        return list(map(self.read, cells))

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


# A mapped table, matched against the database's own.


_ROW_ADDRESS = {"sqlite": "rowid", "postgresql": "ctid"}


class Table:
    def __init__(self, name: str, declared: TableMap, connection: Connection, setting: str) -> None:
        self.name, self.declared, self.exists = name, declared, True
        self._dialect = connection.dialect.name
        self.base: TableClause = table(name)
        """What is written to."""
        self.clause: Any
        self.identity: list[ColumnElement[Any]] = []
        """Columns that tell any two rows apart. A view has none, nor has a query."""
        if declared.query:
            kinds = self._open_query(declared.query, connection, setting)
        else:
            kinds = self._open_table(connection, setting)
        self.fields = {
            field: self._field(field, how, kinds, f"{setting}.columns.{field}")
            for field, how in declared.columns.items()
        }

    @property
    def ordering(self) -> list[ColumnElement[Any]]:
        """A total order, so that pages neither skip nor repeat a row."""
        names = [*self.declared.order, *([self.declared.key] if self.declared.key else [])]
        if not self.declared.key and not self.identity:
            names += self.fields
        columns = [self.fields[name].column for name in names]
        return [*(each for each in columns if each is not None), *self.identity]

    def rows(self, fetched: Iterable[Sequence[object]]) -> list[Row]:
        return [dict(zip(self.fields, cells, strict=True)) for cells in self.cells(fetched, self.fields)]

    def cells(self, fetched: Iterable[Sequence[object]], names: Iterable[str]) -> list[tuple[Any, ...]]:
        columns = zip(names, zip(*fetched, strict=True), strict=False)
        return list(zip(*(self.fields[name].read_all(cells) for name, cells in columns), strict=True))

    def _open_table(self, connection: Connection, setting: str) -> dict[str, Storage]:
        namespace, _, wanted = (self.declared.table or self.name).rpartition(".")
        inspector, schema = inspect(connection), namespace or None
        views = _views(inspector, schema)
        known = [*inspector.get_table_names(schema), *views]
        if (found := _spelt(wanted, known)) is None:
            if not self.declared.may_be_absent:
                raise unknown_name(f"{setting}.table", "table or view", wanted, known)
            no_rows: Select[Any] = select(literal_column("1")).where(false())
            self.exists, self.clause = False, no_rows.subquery(self.name)
            return {}
        kinds = table_columns(connection, found, schema)
        identity = inspector.get_pk_constraint(found, schema)["constrained_columns"]
        if not identity and found not in views and self._dialect in _ROW_ADDRESS:
            identity = [_ROW_ADDRESS[self._dialect]]
        self.base = table(found, *map(column, dict.fromkeys([*kinds, *identity])), schema=schema)
        self.clause = self.base.alias(self.name)
        self.identity = [self.clause.c[each] for each in identity]
        return kinds

    def _open_query(self, query: str, connection: Connection, setting: str) -> dict[str, Storage]:
        query = query.strip().removesuffix(";")
        try:
            kinds = query_columns(connection, query)
        except exc.DBAPIError as error:
            problem = str(error.orig).partition("\n")[0]
            raise MappingError(f"{setting}.query cannot be run: {problem}.") from None
        self.clause = verbatim(f"{query}\n").columns(*map(column, kinds)).subquery(self.name)
        return kinds

    def _field(self, name: str, declared: ColumnMap, kinds: dict[str, Storage], setting: str) -> Field:
        wanted = self.declared.column_of(name)
        found = _spelt(wanted, kinds) if wanted else None
        if found is not None:
            return Field(setting, declared, self.clause.c[found], kinds[found], self._dialect)
        if self.exists and wanted and (declared.column or not declared.optional):
            raise unknown_name(setting, f"column of {self.base.name}", wanted, kinds)
        return Field(setting, declared, None, "text", self._dialect)


def _views(inspector: Inspector, schema: str | None) -> list[str]:
    try:
        return [*inspector.get_view_names(schema), *inspector.get_materialized_view_names(schema)]
    except (NotImplementedError, exc.NoSuchTableError):
        return inspector.get_view_names(schema)


def _spelt(name: str, known: Collection[str]) -> str | None:
    """As the database spells it."""
    return (
        name if name in known else next((each for each in known if each.casefold() == name.casefold()), None)
    )


# The mapped tables together. Every statement gets its scope here, and nowhere else.


Where = Mapping[str, Collection[object]]
"""For each field, the values that it may have."""
Shape = tuple[tuple[str, bool], ...]
"""The fields of a `Where`, and whether each has several values. Statements are cached by it."""


class NoCustomerError(Exception):
    """A customer's table was asked for, with no customer in scope."""


def matches(field: Field, parameter: str, *, several: bool) -> ColumnElement[bool]:
    """A list has to be written into the statement at each call, so one value is not sent as a list."""
    return (
        field.compared.in_(bindparam(parameter, expanding=True))
        if several
        else field.compared == bindparam(parameter)
    )


def shape_of(where: Where) -> Shape:
    if any(isinstance(values, str) for values in where.values()):
        raise TypeError("Give each field a list of values; a string would be taken letter by letter.")
    return tuple((field, len(values) != 1) for field, values in where.items())


class Tables:
    def __init__(self, schema: Schema, connection: Connection, setting: str) -> None:
        self._tables = {
            name: Table(name, declared, connection, f"{setting}.mapping.{name}")
            for name, declared in schema.mapping.items()
        }
        self.selection = cache(self._selection)
        self._page, self._narrow = cache(self._paged), cache(self._narrowed)

    def __getitem__(self, name: str) -> Table:
        return self._tables[name]

    def field(self, qualified: str) -> Field:
        table, field = qualified.split(".")
        return self[table].fields[field]

    def has(self, name: str, field: str | None = None) -> bool:
        return self[name].exists if field is None else self[name].fields[field].column is not None

    def theirs(self, name: str) -> ColumnElement[bool]:
        """True of the rows that the customer in `scope_parameters` may see."""
        table = self[name]
        if not table.exists:
            return false()
        if (owner := table.declared.owner) is None:
            return true()
        if (target := self._owning_link(name)) is None:
            return matches(table.fields[owner], f"owner_of_{name}", several=False)
        if not self[above := target.partition(".")[0]].exists:
            return false()
        keys = select(self.field(target).selected).where(self.theirs(above))
        return table.fields[owner].selected.in_(keys.correlate(None))

    def scope_parameters(self, name: str, scope: Scope) -> dict[str, Any]:
        while target := self._owning_link(name):
            name = target.partition(".")[0]
        if (owner := self[name].declared.owner) is None:
            return {}
        if scope.customer is None:
            raise NoCustomerError
        return {f"owner_of_{name}": self[name].fields[owner].bound(scope.customer)}

    def parameters(self, name: str, scope: Scope, where: Where) -> dict[str, Any]:
        """For `selection`."""
        parameters = self.scope_parameters(name, scope)
        for field, values in where.items():
            bound = self[name].fields[field].all_bound(values)
            parameters[f"where_{field}"] = next(iter(bound), None) if len(values) == 1 else bound
        return parameters

    def fetch(
        self, connection: Connection, scope: Scope, name: str, where: Where, limit: int, offset: int = 0
    ) -> list[Row]:
        parameters = {**self.parameters(name, scope, where), "limit": limit, "offset": offset}
        if not self[name].exists:
            return []
        return self[name].rows(all_rows(connection, self._page(name, shape_of(where)), parameters))

    def skim(
        self, connection: Connection, scope: Scope, name: str, fields: Sequence[str], where: Where, limit: int
    ) -> list[tuple[Any, ...]]:
        parameters = {**self.parameters(name, scope, where), "limit": limit}
        if not self[name].exists:
            return []
        query = self._narrow(name, tuple(fields), shape_of(where))
        return self[name].cells(all_rows(connection, query, parameters), fields)

    def owners(self, connection: Connection, name: str, where: Where, empty: Sequence[str]) -> list[str]:
        fields = self[name].fields
        wanted: list[ColumnElement[bool]] = [
            *(fields[field].compared.in_(fields[field].all_bound(values)) for field, values in where.items()),
            *(fields[field].compared.is_(None) for field in empty),
        ]
        while (table := self[name]).exists and table.declared.owner:
            owner = table.fields[table.declared.owner]
            keys = (
                select(owner.selected).select_from(table.clause).where(owner.selected.is_not(None), *wanted)
            )
            if (target := self._owning_link(name)) is None:
                return sorted(map(owner.read, connection.scalars(keys.distinct())))
            name, wanted = target.partition(".")[0], [self.field(target).selected.in_(keys.correlate(None))]
        return []

    def conditions(self, name: str, shape: Shape) -> list[ColumnElement[bool]]:
        fields = self[name].fields
        return [
            self.theirs(name),
            *(matches(fields[field], f"where_{field}", several=many) for field, many in shape),
        ]

    def _selection(self, name: str, shape: Shape) -> Select[Any]:
        table = self[name]
        columns = [field.selected.label(f"field_{n}") for n, field in enumerate(table.fields.values())]
        query = select(*columns).select_from(table.clause).where(*self.conditions(name, shape))
        return query.order_by(*table.ordering)

    def _paged(self, name: str, shape: Shape) -> Select[Any]:
        return self.selection(name, shape).limit(bindparam("limit")).offset(bindparam("offset"))

    def _narrowed(self, name: str, fields: tuple[str, ...], shape: Shape) -> Select[Any]:
        columns = [self[name].fields[field].selected.label(f"field_{n}") for n, field in enumerate(fields)]
        return (
            self.selection(name, shape).with_only_columns(*columns).order_by(None).limit(bindparam("limit"))
        )

    def _owning_link(self, name: str) -> str | None:
        """None if the table is public, or holds the customer's id itself."""
        declared = self[name].declared
        if (target := declared.links.get(declared.owner or "")) is None:
            return None
        table, key = target.split(".")
        holds_id = self[table].declared.owner == key and key not in self[table].declared.links
        return None if holds_id else target
