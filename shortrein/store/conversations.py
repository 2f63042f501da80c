"""The tickets that make up a conversation."""

from sqlalchemy import Connection, select

from shortrein.store import tickets
from shortrein.store.schema.tickets import tickets as table

MAX_TICKETS = 50


def around(connection: Connection, ticket_id: str) -> list[str]:
    """The ids of the conversation's latest tickets, oldest first."""
    conversation = select(table.c.conversation).where(table.c.id == ticket_id).scalar_subquery()
    latest = select(table.c.id).where(table.c.conversation == conversation).order_by(table.c.seq.desc())
    return list(reversed(connection.scalars(latest.limit(MAX_TICKETS)).all()))


def lock_earlier(connection: Connection, ticket_id: str) -> list[tickets.Record]:
    """What came before this ticket, oldest first, held for the rest of this transaction."""
    conversation, seq = connection.execute(
        select(table.c.conversation, table.c.seq).where(table.c.id == ticket_id)
    ).one()
    earlier = select(table.c.id).where(table.c.conversation == conversation, table.c.seq < seq)
    ids = connection.scalars(earlier.order_by(table.c.seq.desc()).limit(MAX_TICKETS).with_for_update()).all()
    return [tickets.get(connection, earlier_id) for earlier_id in reversed(ids)]
