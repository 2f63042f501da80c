"""Reviews, and the actions that they approve."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
)

from shortrein.store.schema.base import Serial, metadata

reviews = Table(
    "reviews",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False),
    Column("ticket_id", Text, ForeignKey("tickets.id"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("urgent", Boolean, nullable=False),
    Column("opened_at", Double, nullable=False),
    Column("decision", Text),
    Column("decided_by", Text),
    Column("decided_at", Double),
    Column("note", Text),
    Column("cause", Text),
    Column("owner", Text),
    Column("claimed_at", Double),
    Column("text", Text),
    UniqueConstraint("id", name="reviews_id"),
    Index("reviews_open", "decision", "urgent", "seq"),
    Index("reviews_ticket", "ticket_id"),
    Index("reviews_cause", "cause", "opened_at"),
)

actions = Table(
    "actions",
    metadata,
    Column("key", Text, primary_key=True),
    Column("ticket_id", Text, ForeignKey("tickets.id"), nullable=False),
    Column("review_id", Text, ForeignKey("reviews.id"), nullable=False),
    Column("position", Integer, nullable=False),
    Column("proposal", JSON, nullable=False),
    Column("state", Text, nullable=False),
    Column("receipt", JSON(none_as_null=True)),
    Column("updated_at", Double, nullable=False),
    Index("actions_ticket", "ticket_id"),
    Index("actions_state", "state", "updated_at"),
)

claims = Table(
    "claims",
    metadata,
    Column("claim", Text, primary_key=True),
    Column("action_key", Text, ForeignKey("actions.key"), nullable=False),
)
