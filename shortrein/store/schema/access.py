"""Who may call, and what they did."""

from sqlalchemy import JSON, Column, Double, ForeignKey, Index, Table, Text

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

accounts = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("password_hash", Text),
    Column("created_at", Double, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("name", Text, ForeignKey("accounts.name", ondelete="CASCADE"), nullable=False),
    Column("expires_at", Double, nullable=False),
)

sign_in_tries = Table(
    "sign_in_tries",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("source", Text, nullable=False),
    Column("at", Double, nullable=False),
    Index("sign_in_tries_source", "source"),
)

audit = Table(
    "audit",
    metadata,
    Column("seq", Serial, primary_key=True, autoincrement=False),
    Column("entry", JSON, nullable=False),
    Column("hash", Text, nullable=False),
)
