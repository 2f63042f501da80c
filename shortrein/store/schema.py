"""The tables. Times are seconds since the epoch."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
)

# What all tables share. Times are seconds since the epoch.


metadata = MetaData()

Serial = BigInteger().with_variant(Integer, "sqlite")


# Tickets, which are also the queue, and what is kept about deciding them.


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
    Column("attached_to", Text),
    Column("reviewed_for", Text, nullable=False, server_default="nothing"),
    UniqueConstraint("id", name="tickets_id"),
    UniqueConstraint("source", "external_id", name="tickets_external_id"),
    Index("tickets_status", "status", "seq"),
    Index("tickets_conversation", "conversation", "seq"),
    Index("tickets_sender", "sender"),
    Index("tickets_decided", "decided_at"),
    Index("tickets_counted", "reviewed_for", "status", "received_at"),
)

search = Table(
    "search",
    metadata,
    Column("seq", Serial, ForeignKey("tickets.seq"), primary_key=True, autoincrement=False),
    Column("words", Text, nullable=False),
)
"""Its full-text index, `search_index`, differs between databases, and is declared only by its migration."""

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

releases = Table(
    "releases",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("bundle", Text, nullable=False),
    Column("release", Text, nullable=False),
    Column("deployed_at", Double, nullable=False),
)

release_files = Table(
    "release_files",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)


# Reviews, and the actions that they approve.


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
    Column("category", Text),
    Column("procedures", Text),
    Column("snoozed_until", Double),
    UniqueConstraint("id", name="reviews_id"),
    Index("reviews_open", "decision", "urgent", "seq"),
    Index("reviews_ticket", "ticket_id"),
    Index("reviews_cause", "cause", "opened_at"),
    Index("reviews_counted", "opened_at", "cause", "procedures", "kind"),
    Index("reviews_waiting", "decision", "urgent"),  # PostgreSQL packs equal keys, so it is quick to count
    Index("reviews_age", "decision", "opened_at", "urgent"),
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


follow_ups = Table(
    "follow_ups",
    metadata,
    Column("action_key", Text, ForeignKey("actions.key"), primary_key=True),
    Column("ticket_id", Text, ForeignKey("tickets.id"), nullable=False),
    Column("request", JSON, nullable=False),
    Index("follow_ups_ticket", "ticket_id"),
)


# What customers were told, and messages that wait to leave.


replies = Table(
    "replies",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("ticket_id", Text, ForeignKey("tickets.id"), nullable=False),
    Column("text", Text, nullable=False),
    Column("made_at", Double, nullable=False),
    Column("fate", Text),
    Index("replies_ticket", "ticket_id"),
)

saved_replies = Table(
    "saved_replies",
    metadata,
    Column("title", Text, primary_key=True),
    Column("text", Text, nullable=False),
    Column("question", Text),
)

outbox = Table(
    "outbox",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("key", Text, nullable=False),
    Column("ticket_id", Text, ForeignKey("tickets.id"), nullable=False),
    Column("channel", Text),
    Column("payload", JSON, nullable=False),
    Column("state", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due_at", Double, nullable=False),
    Column("problem", Text),
    Column("sending", Boolean, nullable=False, server_default=false()),
    Column("retried", Boolean, nullable=False, server_default=false()),
    UniqueConstraint("key", name="outbox_key"),
    Index("outbox_due", "state", "channel", "due_at", "seq"),
    Index("outbox_ticket", "ticket_id"),
)

outbox_events = Table(
    "outbox_events",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("event", Text, nullable=False),
    Column("due_at", Double, nullable=False),
    sqlite_autoincrement=True,  # or a sender that had stalled could delete a new event in an old one's place
)


# Mail as it arrived, and how far each mailbox has been read.


originals = Table(
    "originals",
    metadata,
    Column("ticket_id", Text, ForeignKey("tickets.id"), primary_key=True),
    Column("raw", LargeBinary, nullable=False),
)

cursors = Table(
    "cursors",
    metadata,
    Column("name", Text, primary_key=True),
    Column("position", BigInteger, nullable=False),
)


# How people keep watch over what runs by itself.


switches = Table(
    "switches",
    metadata,
    Column("name", Text, primary_key=True),
    Column("set_by", Text, nullable=False),
    Column("set_at", Double, nullable=False),
)

spot_checks = Table(
    "spot_checks",
    metadata,
    Column("ticket_id", Text, ForeignKey("tickets.id"), primary_key=True),
    Column("drawn_at", Double, nullable=False),
    Column("verdict", Text),
    Column("checked_by", Text),
    Column("note", Text),
    Column("procedures", Text),
    Index("spot_checks_open", "verdict", "drawn_at"),
)

corrections = Table(
    "corrections",
    metadata,
    Column("ticket_id", Text, ForeignKey("tickets.id"), primary_key=True),
    Column("predicted", Text, nullable=False),
    Column("category", Text, nullable=False),
    Column("intent", Text),
    Column("made_by", Text, nullable=False),
    Column("made_at", Double, nullable=False),
)

erasures = Table(
    "erasures",
    metadata,
    Column("ticket_id", Text, ForeignKey("tickets.id"), primary_key=True),
    Column("erased_at", Double, nullable=False),
)

Index("tickets_received", tickets.c.received_at)


# What language models have cost, in US dollars. Nothing here holds a customer's text.


model_calls = Table(
    "model_calls",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("ticket_id", Text, nullable=False),
    Column("day", Integer, nullable=False),
    Column("job", Text, nullable=False),
    Column("tier", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("input_tokens", Integer, nullable=False),
    Column("output_tokens", Integer, nullable=False),
    Column("cost", Double, nullable=False),
    Column("ms", Double),
    Index("model_calls_ticket", "ticket_id"),
    Index("model_calls_day", "day"),
)

model_days = Table(
    "model_days",
    metadata,
    Column("day", Integer, primary_key=True, autoincrement=False),
    Column("cost", Double, nullable=False),
)


# Who may call, and what they did.


api_keys = Table(
    "api_keys",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
    Column("made_by", Text),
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
