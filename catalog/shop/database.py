"""Connections to the shop's database."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, func, inspect, select

from catalog.shop import tables
from catalog.shop.importing import import_tables
from shortrein import Failed, Found, Nothing, Result


class Shop:
    def __init__(self, url: URL, folder: Path) -> None:
        self._sqlite = url.get_backend_name() == "sqlite"
        if self._sqlite:
            Path(url.database or "").parent.mkdir(parents=True, exist_ok=True)
        self._engine = create_engine(url, hide_parameters=True, max_overflow=40)
        with self.writing() as connection:
            if not inspect(connection).has_table(tables.orders.name):
                import_tables(connection, folder)

    def reading(self) -> Connection:
        return self._engine.connect()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._engine.begin() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def identify(self, email: str) -> Result[str]:
        theirs = select(tables.customers.c.customer_id).where(func.lower(tables.customers.c.email) == email)
        with self.reading() as connection:
            found = connection.scalars(theirs).all()
        if len(found) > 1:
            return Failed("malformed", "Several customers have this address.")
        return Found(found[0]) if found else Nothing("No customer has this address.")
