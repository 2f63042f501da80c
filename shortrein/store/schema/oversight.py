"""How people keep watch over what runs by itself."""

from sqlalchemy import Column, Double, ForeignKey, Index, Table, Text

from shortrein.store.schema.base import metadata
from shortrein.store.schema.tickets import tickets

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
