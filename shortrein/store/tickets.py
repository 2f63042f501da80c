"""Reading tickets, their conversations, and what became of them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from sqlalchemy import Connection, Row, bindparam, select

from shortrein.core.attempt import Attempt
from shortrein.core.errors import NotFoundError
from shortrein.core.outcome import Outcome
from shortrein.core.status import Status
from shortrein.core.ticket import Ticket, Turn
from shortrein.core.values import storable
from shortrein.store.schema import tickets
from shortrein.store.schema import tickets as table
from shortrein.store.statements import moment

# Reading tickets and what became of them.


AnyRow: TypeAlias = Row[*tuple[Any, ...]]

HISTORY_TICKETS = 10


@dataclass(frozen=True)
class Record:
    """All that is stored about one ticket."""

    ticket: Ticket
    outcome: Outcome
    attempt: Attempt


def get(connection: Connection, ticket_id: str) -> Record:
    row = connection.execute(select(tickets).where(tickets.c.id == storable(ticket_id))).first()
    if row is None:
        raise NotFoundError(f"There is no ticket {ticket_id!r}.")
    attempt = Attempt.model_validate_json(row.attempt) if row.attempt else Attempt()
    return Record(ticket_of(connection, row), outcome_of(row), attempt)


def cause_of(connection: Connection, ticket_id: str) -> str | None:
    """Why it went to a person, if it did."""
    cause: str | None = connection.scalar(select(tickets.c.cause).where(tickets.c.id == ticket_id))
    return cause


_STATUSES = select(tickets.c.status).where(tickets.c.id.in_(bindparam("ids", expanding=True))).distinct()


def any_in_motion(connection: Connection, ids: Sequence[str]) -> bool:
    return any(Status(status).in_motion for status in connection.scalars(_STATUSES, {"ids": ids}).all())


def outcomes(connection: Connection, ids: Sequence[str]) -> list[Outcome]:
    """The outcomes of these tickets, in the same order."""
    columns = select(tickets.c.id, tickets.c.external_id, tickets.c.status, tickets.c.outcome)
    found = {row.id: outcome_of(row) for row in connection.execute(columns.where(tickets.c.id.in_(ids)))}
    return [found[ticket_id] for ticket_id in ids]


def outcome_of(row: AnyRow) -> Outcome:
    if row.outcome is None:
        return Outcome(id=row.id, external_id=row.external_id, status=row.status)
    return Outcome.model_validate_json(row.outcome).model_copy(update={"status": Status(row.status)})


def ticket_of(connection: Connection, row: AnyRow) -> Ticket:
    return Ticket(
        id=row.id,
        external_id=row.external_id,
        sender=row.sender,
        subject=row.subject,
        body=row.body,
        origin=row.origin,
        received_at=moment(row.received_at),
        in_reply_to=row.in_reply_to,
        history=_history(connection, row) if row.in_reply_to else (),
        rerouted_to=row.rerouted_to,
        attached_to=row.attached_to,
    )


def _history(connection: Connection, row: AnyRow) -> tuple[Turn, ...]:
    before = select(tickets).where(tickets.c.conversation == row.conversation, tickets.c.seq < row.seq)
    turns = []
    for earlier in reversed(
        connection.execute(before.order_by(tickets.c.seq.desc()).limit(HISTORY_TICKETS)).all()
    ):
        turns.append(
            Turn(
                speaker="customer",
                ticket_id=earlier.id,
                text=earlier.body,
                subject=earlier.subject,
                reading=json.loads(earlier.attempt or "{}").get("reading"),
                was_asked=earlier.status == Status.ASKED,
                with_a_person=earlier.status == Status.NEEDS_HUMAN,
            )
        )
        if reply := outcome_of(earlier).reply:
            turns.append(Turn(speaker="desk", ticket_id=earlier.id, text=reply))
    return tuple(turns)


# The tickets that make up a conversation.


MAX_TICKETS = 50


def around(connection: Connection, ticket_id: str) -> Sequence[AnyRow]:
    """The conversation's messages, oldest first."""
    conversation = select(table.c.conversation).where(table.c.id == ticket_id).scalar_subquery()
    messages = select(*table.c["id", "subject", "body", "status", "received_at"])
    return connection.execute(
        messages.where(table.c.conversation == conversation).order_by(table.c.seq)
    ).all()


def lock_earlier(connection: Connection, ticket_id: str) -> list[Record]:
    """What came before this ticket, oldest first, held for the rest of this transaction."""
    conversation, seq = connection.execute(
        select(table.c.conversation, table.c.seq).where(table.c.id == ticket_id)
    ).one()
    earlier = select(table.c.id).where(table.c.conversation == conversation, table.c.seq < seq)
    ids = connection.scalars(earlier.order_by(table.c.seq.desc()).limit(MAX_TICKETS).with_for_update()).all()
    return [get(connection, earlier_id) for earlier_id in reversed(ids)]
