"""Mail as it arrived, and how far each mailbox has been read."""

from sqlalchemy import BigInteger, Column, ForeignKey, LargeBinary, Table, Text

from shortrein.store.schema.base import metadata

originals = Table(
    "originals",
    metadata,
    Column("ticket_id", Text, ForeignKey("tickets.id"), primary_key=True),
    Column("raw", LargeBinary, nullable=False),
)

mailboxes = Table(
    "mailboxes",
    metadata,
    Column("name", Text, primary_key=True),
    Column("next_uid", BigInteger, nullable=False),
)
