"""The audit log: append-only and hash-chained. Entries hold ids and hashes, never a customer's words."""

from pydantic import JsonValue
from sqlalchemy import Connection, insert, select, text

from shortrein.core.hashing import digest
from shortrein.store.clock import moment, now
from shortrein.store.schema.access import audit

_ADVISORY_LOCK = 0x6175646974


def append(connection: Connection, actor: str, event: str, **details: JsonValue) -> None:
    """Call this last in a transaction: it takes the one lock that keeps the chain in order."""
    if connection.dialect.name == "postgresql":
        connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _ADVISORY_LOCK})
    head = connection.execute(select(audit.c.seq, audit.c.hash).order_by(audit.c.seq.desc()).limit(1)).first()
    seq, previous = (head.seq + 1, head.hash) if head else (1, "")
    at = moment(connection.execute(select(now())).scalar_one()).isoformat(timespec="milliseconds")
    entry = {"at": at, "actor": actor, "event": event, **details}
    connection.execute(insert(audit), {"seq": seq, "entry": entry, "hash": digest([seq, previous, entry])})
