"""A mapped table, matched against the database's own."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Inspector, column, exc, table

from shortrein.sources.cells import Row
from shortrein.sources.sql.field import Field, storage_of
from shortrein.sources.sql.references import unknown_name
from shortrein.sources.sql.schema import ColumnMap, TableMap

_ROW_ADDRESS = {"sqlite": "rowid", "postgresql": "ctid"}


class Table:
    def __init__(self, name: str, declared: TableMap, inspector: Inspector, setting: str) -> None:
        self.name, self.declared = name, declared
        self._dialect = inspector.dialect.name
        namespace, _, wanted = (declared.table or name).rpartition(".")
        schema = namespace or None
        views = _views(inspector, schema)
        known = [*inspector.get_table_names(schema), *views]
        if (found := _spelt(wanted, known)) is None:
            raise unknown_name(f"{setting}.table", "table or view", wanted, known)

        kinds = {each["name"]: each["type"] for each in inspector.get_columns(found, schema)}
        identity = inspector.get_pk_constraint(found, schema)["constrained_columns"]
        if not identity and found not in views and self._dialect in _ROW_ADDRESS:
            identity = [_ROW_ADDRESS[self._dialect]]
        self.base = table(found, *map(column, dict.fromkeys([*kinds, *identity])), schema=schema)
        self.clause: Any = self.base.alias(name)
        self.identity = [self.clause.c[each] for each in identity]
        """Columns that tell any two rows apart. A view has none."""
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
        fields = self.fields.items()
        return [
            {name: field.read(cell) for (name, field), cell in zip(fields, row, strict=True)}
            for row in fetched
        ]

    def _field(self, name: str, declared: ColumnMap, kinds: dict[str, Any], setting: str) -> Field:
        wanted = self.declared.column_of(name)
        found = _spelt(wanted, kinds) if wanted else None
        if found is not None:
            return Field(setting, declared, self.clause.c[found], storage_of(kinds[found]), self._dialect)
        if wanted and (declared.column or not declared.optional):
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
