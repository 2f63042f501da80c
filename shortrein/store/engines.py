"""How each kind of database is connected to, which of its errors pass, and how a stalled one is freed."""

import atexit
import sqlite3
import time
from pathlib import Path
from typing import Any
from weakref import WeakSet

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, text

from shortrein.core.errors import DeskError

BUSY_SECONDS = 10
APPLICATION = "shortrein"

_SQLITE_PASSING = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_PROTOCOL,
}
# Connection lost, read-only after a failover, deadlock, out of resources, lock timeout, shutdown, I/O.
_POSTGRESQL_PASSING = ("08", "25006", "40", "53", "55P03", "57", "58")
_POSTGRESQL_DEFAULTS = {
    "application_name": APPLICATION,
    "connect_timeout": "5",
    "keepalives_idle": "15",
    "tcp_user_timeout": "30000",
}
_PING_AFTER_SECONDS = 2
_FILES: WeakSet[Engine] = WeakSet()


def engines_for(url: URL) -> tuple[Engine, Engine]:
    """One engine for transactions, and one on which each statement stands alone."""
    match url.get_backend_name():
        case "sqlite":
            engine = _sqlite(url)
            return engine, engine
        case "postgresql" | "postgres":
            return _postgresql(url, "READ COMMITTED"), _postgresql(url, "AUTOCOMMIT")
        case other:
            raise DeskError(f"database_url names {other}; tickets are kept in sqlite or postgresql.")


def is_passing(error: exc.DBAPIError) -> bool:
    """Whether the database is busy or away, as opposed to refusing this statement for good."""
    if isinstance(error.orig, sqlite3.Error):
        return (getattr(error.orig, "sqlite_errorcode", 0) & 0xFF) in _SQLITE_PASSING
    if error.connection_invalidated:
        return True
    state: str | None = getattr(error.orig, "sqlstate", None)
    return state.startswith(_POSTGRESQL_PASSING) if state else isinstance(error, exc.OperationalError)


def is_disk_fault(error: BaseException) -> bool:
    """Whether a file could not be written, as when its disk is full."""
    code = getattr(getattr(error, "orig", None), "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, OSError) or code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


def _sqlite(url: URL) -> Engine:
    if sqlite3.sqlite_version_info < (3, 35):
        raise DeskError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and tickets need 3.35 or later. "
            "Use a Python with a newer one, or set database_url to a PostgreSQL database."
        )
    if not url.database or url.database == ":memory:":
        raise DeskError("database_url must name a file: tickets in memory would not survive a crash.")
    Path(url.database).parent.mkdir(parents=True, exist_ok=True)
    engine = create_engine(
        url, connect_args={"timeout": BUSY_SECONDS}, hide_parameters=True, max_overflow=40, pool_use_lifo=True
    )
    _FILES.add(engine)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.isolation_level = None  # we say BEGIN ourselves
        for pragma in ("synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")
        # SQLite's own knows only ASCII.
        connection.create_function("lower", 1, lambda value: value and value.lower(), deterministic=True)

    return engine


@atexit.register
def _close_files() -> None:
    """The last connection to close folds the write-ahead log into the file."""
    for engine in _FILES:
        engine.dispose()


def _postgresql(url: URL, isolation: str) -> Engine:
    engine = create_engine(
        url.set(drivername="postgresql+psycopg", query={**_POSTGRESQL_DEFAULTS, **url.query}),
        isolation_level=isolation,
        hide_parameters=True,
        pool_size=10,
        max_overflow=0,  # one that is opened for a moment costs more than a ticket does
        pool_timeout=BUSY_SECONDS,
        pool_use_lifo=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, record: Any) -> None:
        connection.execute(f"SET idle_in_transaction_session_timeout = '{3 * BUSY_SECONDS}s'")
        connection.execute(f"SET lock_timeout = '{BUSY_SECONDS}s'")
        connection.execute("SET jit = off")  # compiling takes longer than any of our queries
        connection.commit()
        record.info["used"] = time.monotonic()

    @event.listens_for(engine, "checkout")
    def ping_if_rested(connection: Any, record: Any, _proxy: object) -> None:
        """A ping at every checkout would add a round trip to each transaction of a busy runner."""
        last, record.info["used"] = record.info["used"], time.monotonic()
        if record.info["used"] - last > _PING_AFTER_SECONDS:
            try:
                engine.dialect.do_ping(connection)
            except engine.dialect.loaded_dbapi.Error as error:
                raise exc.InvalidatePoolError from error

    return engine


# Ending the transactions of a process that froze, whose locks would otherwise outlast its leases.


# PostgreSQL's own idle timeout misses a client that froze half-way through sending a batch.
_END_STALLED = text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = :application AND datname = current_database() AND usename = current_user
      AND backend_xid IS NOT NULL AND wait_event_type = 'Client'
      AND xact_start < clock_timestamp() - make_interval(secs => :seconds)
""")


def end_stalled(connection: Connection, seconds: float) -> int:
    """End shortrein's own writes that began over `seconds` ago and are waiting for their client."""
    return len(connection.execute(_END_STALLED, {"application": APPLICATION, "seconds": seconds}).all())


def allow_long(connection: Connection) -> None:
    """Exempt this transaction from every time limit, for a migration, a backup or a restore."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SET LOCAL application_name = '{APPLICATION} maintenance'")
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
