"""The outbox: written with the outcome, delivered afterwards, retried until it is."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import JsonValue
from sqlalchemy import Connection, insert, select, update

from shortrein.core.ids import new_id
from shortrein.core.outcome import Outcome
from shortrein.core.ticket import Ticket
from shortrein.store.clock import now
from shortrein.store.schema.outbox import outbox


@dataclass(frozen=True)
class Message:
    key: str
    """The same on every try, so that a receiver can drop a repeat."""
    ticket_id: str
    channel: str
    payload: dict[str, JsonValue]
    attempts: int


@dataclass(frozen=True)
class Change:
    """A ticket's new outcome, and the review that it opened."""

    ticket: Ticket
    outcome: Outcome
    review_id: str | None = None
    urgent: bool = False


def enqueue(connection: Connection, changes: Sequence[Change]) -> None:
    """Queue whatever must leave because of these changes."""
    for change in changes:
        if change.ticket.origin.channel and change.outcome.reply is not None:
            add_reply(connection, change.ticket, change.outcome.reply)


def add_reply(connection: Connection, ticket: Ticket, text: str) -> None:
    """A ticket that came by no channel keeps its reply here, `held`: its submitter reads the outcome."""
    origin = ticket.origin
    row = {
        "key": new_id("m"),
        "ticket_id": ticket.id,
        "channel": origin.channel,
        "payload": {"to": ticket.sender, "subject": ticket.subject, "text": text, **origin.route_back},
        "state": "pending" if origin.channel else "held",
        "attempts": 0,
    }
    connection.execute(insert(outbox).values(due_at=now()), row)


def claim(connection: Connection, channels: Collection[str], seconds: float) -> Message | None:
    """Take the next message that is due. It falls due again in `seconds`, in case we die sending it."""
    due = (outbox.c.state == "pending", outbox.c.channel.in_(channels), outbox.c.due_at <= now())
    oldest = select(outbox).where(*due).order_by(outbox.c.seq).limit(1)
    row = connection.execute(oldest.with_for_update(skip_locked=True)).first()
    if row is None:
        return None
    mine = update(outbox).where(outbox.c.seq == row.seq)
    connection.execute(mine.values(attempts=row.attempts + 1, due_at=now() + seconds))
    return Message(row.key, row.ticket_id, row.channel, row.payload, row.attempts + 1)


def settle(
    connection: Connection,
    message: Message,
    state: Literal["pending", "delivered", "failed"],
    problem: str | None = None,
    retry_in: float = 0,
) -> bool:
    """Record a try. False if another runner has taken the message since."""
    mine = update(outbox).where(outbox.c.key == message.key, outbox.c.attempts == message.attempts)
    return (
        connection.execute(mine.values(state=state, problem=problem, due_at=now() + retry_in)).rowcount == 1
    )
