"""API keys. Only a hash is stored; a key has 256 random bits, so a fast hash is enough."""

import re
import secrets
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, insert, select

from shortrein.core.errors import InputError
from shortrein.core.hashing import digest_bytes
from shortrein.store import audit
from shortrein.store.clock import now
from shortrein.store.schema.access import api_keys

Role = Literal["submitter", "reviewer", "admin"]


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role


def add(connection: Connection, name: str, role: Role, by: str) -> str:
    """Make a key. Keys that share a name share their tickets, which is how a key is rotated."""
    if not re.fullmatch(r"\w[\w .@+-]{0,79}", name):
        raise InputError("A key's name is 1 to 80 letters, digits, spaces or the signs . @ + - _")
    key = f"srk_{secrets.token_urlsafe(32)}"
    row = {"hash": digest_bytes(key.encode()), "name": name, "role": role}
    connection.execute(insert(api_keys).values(created_at=now()), row)
    audit.append(connection, by, "key.added", name=name, role=role)
    return key


def holder(connection: Connection, key: str) -> Caller | None:
    live = (api_keys.c.hash == digest_bytes(key.encode()), api_keys.c.revoked_at.is_(None))
    row = connection.execute(select(api_keys.c.name, api_keys.c.role).where(*live)).first()
    return Caller(row.name, row.role) if row else None
