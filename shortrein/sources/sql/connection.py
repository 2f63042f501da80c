"""Connections to a company's database: read-only and bounded in time, unless made for an action."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc

from shortrein.core.evidence import Failed
from shortrein.sources.sql.exact import lend_decimals

_STEPS_BETWEEN_CHECKS = 10_000
_LONG_SECONDS = 120
_MYSQL_STATES = {1205: "57014", 1969: "57014", 1142: "42501", 1143: "42501", 1054: "42703", 1146: "42P01"}
"""MariaDB's error numbers, as the states that PostgreSQL has for them."""
_POOL: dict[str, Any] = {"hide_parameters": True, "pool_size": 10, "max_overflow": 30, "pool_use_lifo": True}


def engine_for(url: URL, seconds: float, *, read_only: bool) -> Engine:
    match url.get_backend_name():
        case "sqlite":
            return _sqlite(url, seconds, read_only)
        case "postgresql" | "postgres":
            url = url.set(drivername="postgresql+psycopg") if "+" not in url.drivername else url
            waiting = {"connect_timeout": math.ceil(seconds)}
            engine = create_engine(url, connect_args=waiting, pool_pre_ping=True, **_POOL)
            if not read_only:
                return engine
            return engine.execution_options(postgresql_readonly=True, isolation_level="REPEATABLE READ")
        case "mysql" | "mariadb":
            mode = f"SET SESSION TRANSACTION READ {'ONLY' if read_only else 'WRITE'}"
            session = {"connect_timeout": math.ceil(seconds), "init_command": mode}
            return create_engine(url, connect_args=session, pool_pre_ping=True, **_POOL)
    return create_engine(url, pool_pre_ping=True, hide_parameters=True)


@contextmanager
def reading(engine: Engine, seconds: float) -> Iterator[Connection]:
    """One snapshot, which is never committed."""
    with engine.connect() as connection:
        if engine.dialect.name == "sqlite":
            deadline = time.monotonic() + seconds
            driver: Any = connection.connection.driver_connection
            driver.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS)
            driver.execute("BEGIN")
        _limit_statements(connection, seconds)
        yield connection


@contextmanager
def writing(engine: Engine, seconds: float) -> Iterator[Connection]:
    with engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        _limit_statements(connection, seconds)
        yield connection


@contextmanager
def one_transaction(url: URL) -> Iterator[Connection]:
    """For long work on a database of our own, which is made if it is a file that is not there."""
    if url.get_backend_name() == "sqlite" and not (file := Path(url.database or "")).exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    engine = engine_for(url, _LONG_SECONDS, read_only=False)
    try:
        with writing(engine, _LONG_SECONDS) as connection:
            yield connection
    finally:
        engine.dispose()


def failure_of(error: exc.SQLAlchemyError, setting: str, seconds: float) -> Failed:
    """The driver's own words are left out, since they may quote a row."""
    cause = getattr(error, "orig", error)
    code = next(iter(cause.args), None)
    state = (isinstance(code, int) and _MYSQL_STATES.get(code)) or getattr(cause, "sqlstate", None) or ""
    if state == "57014" or str(cause) in ("interrupted", "database is locked"):
        return Failed("timeout", f"The database did not answer within {seconds:g} s ({setting}.seconds).")
    if state == "42501":
        return Failed("forbidden", f"The role in {setting}.database_url lacks a privilege on a mapped table.")
    if state[:2] in ("22", "42") or str(cause).startswith(("no such", "user-defined")):
        return Failed("malformed", f"The database's tables or values no longer fit {setting}.mapping.")
    return Failed("unavailable", f"The database cannot be reached. Check {setting}.database_url.")


def first_line(error: Exception) -> str:
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]


def _limit_statements(connection: Connection, seconds: float) -> None:
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SET LOCAL statement_timeout = {math.ceil(seconds * 1000)}")
    elif getattr(connection.dialect, "is_mariadb", False):
        connection.exec_driver_sql(f"SET max_statement_time = {seconds:f}")


def _sqlite(url: URL, seconds: float, read_only: bool) -> Engine:
    """Neither mode creates a file: a misspelt path must not pass for an empty database."""
    address = Path(url.database or "").absolute().as_uri()
    url = url.set(database=address, query={"uri": "true", "mode": "ro" if read_only else "rw"})
    engine = create_engine(url, connect_args={"timeout": seconds, "isolation_level": None}, **_POOL)
    event.listen(engine, "connect", lambda connection, _record: lend_decimals(connection))
    return engine
