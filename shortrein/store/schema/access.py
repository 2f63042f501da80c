"""Who may call, and what they did."""

from sqlalchemy import JSON, Column, Double, Table, Text

from shortrein.store.schema.base import Serial, metadata

api_keys = Table(
    "api_keys",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
)

audit = Table(
    "audit",
    metadata,
    Column("seq", Serial, primary_key=True, autoincrement=False),
    Column("entry", JSON, nullable=False),
    Column("hash", Text, nullable=False),
)
