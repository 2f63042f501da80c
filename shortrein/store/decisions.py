"""Recording what became of a ticket, together with its review and its reply."""

from sqlalchemy import Connection, update

from shortrein.core.attempt import Decision
from shortrein.core.outcome import Outcome, Status
from shortrein.core.ticket import Ticket
from shortrein.store import outbox, reviews
from shortrein.store.clock import now
from shortrein.store.queue import Lease, fence
from shortrein.store.schema.tickets import tickets

_UPDATE = update(tickets).values(lease_until=None, attempts=0)


def commit(connection: Connection, lease: Lease, decision: Decision) -> None:
    """A runner's decision. Raises `LeaseLostError` if the ticket is no longer that runner's."""
    fence(connection, lease)
    outcome = decision.outcome
    details = {
        "category": outcome.category,
        "cause": decision.cause,
        "bundle": outcome.bundle,
        "attempt": decision.attempt.model_dump_json(),
    }
    connection.execute(update(tickets).where(tickets.c.id == outcome.id).values(decided_at=now()), details)
    move(connection, lease.ticket, outcome, urgent=decision.urgent)


def move(connection: Connection, ticket: Ticket, outcome: Outcome, *, urgent: bool = False) -> None:
    """Give a ticket its next outcome, with all that follows from it. Every change of outcome comes here."""
    state = {"status": outcome.status, "outcome": outcome.model_dump_json()}
    connection.execute(_UPDATE.where(tickets.c.id == ticket.id), state)
    if outcome.status in (Status.NEEDS_APPROVAL, Status.NEEDS_HUMAN):
        reviews.open_for(connection, outcome, urgent=urgent)
    if outcome.reply is not None:
        outbox.add_reply(connection, ticket, outcome.reply)
