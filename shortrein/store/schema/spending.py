"""What language models have cost, in US dollars. Nothing here holds a customer's text."""

from sqlalchemy import Column, Double, Index, Integer, Table, Text

from shortrein.store.schema.base import Serial, metadata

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
