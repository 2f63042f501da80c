"""Tickets, which are also the queue, and what is kept about deciding them."""

from sqlalchemy import JSON, Column, Double, ForeignKey, Index, Integer, Table, Text, UniqueConstraint

from shortrein.store.schema.base import Serial, metadata

tickets = Table(
    "tickets",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("external_id", Text),
    Column("fingerprint", Text, nullable=False),
    Column("conversation", Text, nullable=False),
    Column("in_reply_to", Text),
    Column("sender", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("metadata", JSON, nullable=False),
    Column("origin", JSON, nullable=False),
    Column("received_at", Double, nullable=False),
    Column("status", Text, nullable=False),
    Column("rerouted_to", Text),
    Column("token", Integer, nullable=False),
    Column("lease_until", Double),
    Column("attempts", Integer, nullable=False),
    Column("category", Text),
    Column("cause", Text),
    Column("bundle", Text),
    Column("outcome", Text),
    Column("attempt", Text),
    Column("decided_at", Double),
    UniqueConstraint("id", name="tickets_id"),
    UniqueConstraint("source", "external_id", name="tickets_external_id"),
    Index("tickets_status", "status", "seq"),
    Index("tickets_conversation", "conversation", "seq"),
    Index("tickets_sender", "sender"),
    Index("tickets_decided", "decided_at"),
)

journal = Table(
    "journal",
    metadata,
    Column("ticket_id", Text, ForeignKey("tickets.id"), primary_key=True),
    Column("bundle", Text, primary_key=True),
    Column("step", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)

bundles = Table(
    "bundles",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("manifest", JSON, nullable=False),
    Column("first_used_at", Double, nullable=False),
)
