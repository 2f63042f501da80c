"""What an approved action may do to the mapped tables."""

from typing import Any

from sqlalchemy import Connection, insert, select, tuple_, update

from shortrein.sources.cells import Row
from shortrein.sources.sql.field import BadCellError
from shortrein.sources.sql.tables import Tables, Where, shape_of
from shortrein.tools.tool import Scope


class Changes:
    """One transaction, on one customer's rows."""

    def __init__(self, connection: Connection, tables: Tables, scope: Scope) -> None:
        self._connection, self._tables, self._scope = connection, tables, scope

    def rows(self, table: str, where: Where) -> list[Row]:
        """The customer's own are locked until the action ends."""
        query = self._tables.selection(table, shape_of(where))
        query = query if self._tables[table].declared.public else query.with_for_update()
        parameters = self._tables.parameters(table, self._scope, where)
        return self._tables[table].rows(self._connection.execute(query, parameters))

    def has_column(self, table: str, field: str) -> bool:
        return self._tables[table].fields[field].column is not None

    def update(self, table: str, where: Where, values: Row) -> None:
        """Changes one row: the first of those that match."""
        mapped, conditions = self._tables[table], self._tables.conditions(table, shape_of(where))
        if mapped.identity:
            first = select(*mapped.identity).where(*conditions).order_by(*mapped.ordering).limit(1)
            conditions = [tuple_(*mapped.identity).in_(first.correlate(None))]
        change = update(mapped.clause).where(*conditions).values(self._cells(table, values))
        if self._connection.execute(change, self._tables.parameters(table, self._scope, where)).rowcount != 1:
            raise BadCellError(f"It does not match exactly one row of {table}.")

    def insert(self, table: str, values: Row) -> None:
        mapped = self._tables[table]
        self._connection.execute(insert(mapped.base).values(self._cells(table, values)))
        if (owner := mapped.declared.owner) and not self.rows(table, {owner: [values.get(owner)]}):
            raise BadCellError(f"The new row of {table} would not be this customer's.")

    def _cells(self, table: str, values: Row) -> dict[str, Any]:
        cells = {}
        for name, value in values.items():
            field = self._tables[table].fields[name]
            if field.column is not None:
                cells[field.column.name] = field.stored(value)
            elif value not in (None, "", field.declared.value):
                raise BadCellError(f"{field.setting} has no column to write to.")
        return cells
