"""What people say a ticket was really about: labelled examples for the router."""

from dataclasses import dataclass

from sqlalchemy import Connection, select, update

from shortrein.core.classification import UNKNOWN
from shortrein.core.outcome import Outcome
from shortrein.store.clock import now
from shortrein.store.schema.oversight import corrections, erasures
from shortrein.store.schema.tickets import tickets
from shortrein.store.statements import insert_new


@dataclass(frozen=True)
class Label:
    category: str
    intent: str | None


@dataclass(frozen=True)
class Correction:
    ticket_id: str
    subject: str
    body: str
    predicted: str
    category: str
    intent: str | None


def save(connection: Connection, outcome: Outcome, label: Label, by: str) -> None:
    """A later correction replaces the label, and keeps what the router first said."""
    values = {"category": label.category, "intent": label.intent, "made_by": by, "made_at": now()}
    first = {"ticket_id": outcome.id, "predicted": outcome.category or UNKNOWN}
    connection.execute(insert_new(connection, corrections).values(**first, **values))
    connection.execute(update(corrections).where(corrections.c.ticket_id == outcome.id).values(values))


def labelled(connection: Connection) -> list[Correction]:
    """Oldest first, without erased tickets."""
    words = (tickets.c.id, tickets.c.subject, tickets.c.body)
    query = (
        select(*words, corrections.c.predicted, corrections.c.category, corrections.c.intent)
        .join_from(corrections, tickets)
        .outerjoin(erasures)
        .where(erasures.c.ticket_id.is_(None))
        .order_by(corrections.c.made_at, corrections.c.ticket_id)
    )
    return [Correction(*row) for row in connection.execute(query)]
