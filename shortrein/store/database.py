"""Connections and transactions."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import anyio
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc

from shortrein.core.errors import DeskError, UnavailableError
from shortrein.store.migrate import migrate

P = ParamSpec("P")
T = TypeVar("T")

BUSY_SECONDS = 10


class Database:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.sqlite = engine.dialect.name == "sqlite"
        # SQLite has one writer. Our own threads queue here, instead of polling its busy handler.
        self._writers = threading.Semaphore(1 if self.sqlite else 10)

    @classmethod
    def open(cls, url: URL) -> Self:
        """Connect, and bring the schema up to date."""
        try:
            database = cls(_engine(url))
            migrate(database.engine)
        except (exc.SQLAlchemyError, ImportError, OSError) as error:
            cause = getattr(error, "orig", error)
            raise DeskError(f"Cannot open the database {url}: {cause}. Check database_url.") from None
        return database

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with _availability(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that commits if the block ends normally, and rolls back otherwise."""
        if not self._writers.acquire(timeout=BUSY_SECONDS):
            raise UnavailableError("The database is busy. Try again shortly.")
        try:
            with _availability(), self.engine.begin() as connection:
                if self.sqlite:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        finally:
            self._writers.release()

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `query(connection, ...)` off the event loop."""

        def run() -> T:
            with self.reading() as connection:
                return query(connection, *args, **kwargs)

        return await anyio.to_thread.run_sync(run)

    async def write(
        self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `change(connection, ...)` in one transaction, off the event loop."""

        def run() -> T:
            with self.writing() as connection:
                return change(connection, *args, **kwargs)

        return await anyio.to_thread.run_sync(run)


@contextmanager
def _availability() -> Iterator[None]:
    try:
        yield
    except (exc.OperationalError, exc.TimeoutError) as error:
        raise UnavailableError("The database is busy or unreachable. Try again shortly.") from error


def _engine(url: URL) -> Engine:
    if url.get_backend_name() != "sqlite":
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        return create_engine(url, pool_pre_ping=True, hide_parameters=True)
    if url.database in (None, "", ":memory:"):
        raise DeskError("database_url must name a file: tickets in memory would not survive a crash.")
    Path(url.database or "").parent.mkdir(parents=True, exist_ok=True)
    engine = create_engine(url, connect_args={"timeout": BUSY_SECONDS}, hide_parameters=True, max_overflow=40)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.isolation_level = None  # we say BEGIN ourselves
        connection.execute("PRAGMA synchronous=FULL")
        connection.execute("PRAGMA foreign_keys=ON")

    return engine
