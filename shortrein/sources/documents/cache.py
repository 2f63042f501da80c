"""What was worked out for unchanged text, kept between runs. Deleting the file loses nothing."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from shortrein.telemetry.logs import log

_COMMIT_EVERY = 200


class Cache:
    """Values by a hash of all that they depend on, so that an entry is never stale."""

    def __init__(self, path: Path | None) -> None:
        self._used: set[str] = set()
        self._new: dict[str, bytes] = {}
        try:
            self._connection = _connect(path)
        except (sqlite3.Error, OSError) as error:
            log.warning("Cannot use %s (%s), so every start indexes the documents again.", path, error)
            self._connection = _connect(None)

    def get(self, key: str, compute: Callable[[], bytes]) -> bytes:
        self._used.add(key)
        if key in self._new:
            return self._new[key]
        if row := self._connection.execute("SELECT value FROM entries WHERE key = ?", [key]).fetchone():
            return bytes(row[0])
        value = self._new[key] = compute()
        if len(self._new) >= _COMMIT_EVERY:
            self._save()
        return value

    def __enter__(self) -> None:
        return None

    def __exit__(self, failure: object, *_: object) -> None:
        """After a complete pass, entries that it did not use are dropped."""
        self._save()
        if failure is None:
            unused = [
                row for row in self._connection.execute("SELECT key FROM entries") if row[0] not in self._used
            ]
            with suppress(sqlite3.Error), self._connection:
                self._connection.executemany("DELETE FROM entries WHERE key = ?", unused)
        self._connection.close()

    def _save(self) -> None:
        with suppress(sqlite3.Error), self._connection:
            self._connection.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?)", self._new.items())
        self._new.clear()


def _connect(path: Path | None) -> sqlite3.Connection:
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path or ":memory:", timeout=30)
    connection.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB NOT NULL)")
    return connection
