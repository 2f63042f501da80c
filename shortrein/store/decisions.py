"""Recording what became of tickets, together with their reviews and replies. A batch costs few statements."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, update

from shortrein.core.attempt import Decision
from shortrein.core.outcome import Outcome, Status
from shortrein.core.ticket import Ticket
from shortrein.store import outbox, queue, reviews
from shortrein.store.clock import now
from shortrein.store.queue import Lease
from shortrein.store.schema.tickets import tickets

_MOVE = update(tickets).where(tickets.c.id == bindparam("ticket_id")).values(lease_until=None, attempts=0)
_DECIDE = _MOVE.values(decided_at=now())


class Finished(NamedTuple):
    lease: Lease
    decision: Decision


def still_held(connection: Connection, batch: Sequence[Finished]) -> list[Finished]:
    """Those whose lease is good. They stay ours for the rest of this transaction."""
    held = queue.fence_all(connection, [lease for lease, _ in batch])
    return [finished for finished in batch if finished.lease.key in held]


def record(connection: Connection, held: Sequence[Finished]) -> None:
    """Store runners' decisions. They must have passed `still_held` in this transaction."""
    if not held:
        return
    connection.execute(_DECIDE, [_row(decision) for _, decision in held])
    changes = [
        _with_review(connection, lease.ticket, decision.outcome, decision.urgent) for lease, decision in held
    ]
    outbox.enqueue(connection, changes)


def move(connection: Connection, ticket: Ticket, outcome: Outcome, *, urgent: bool = False) -> None:
    """Give a decided ticket its next outcome, with all that follows from it."""
    connection.execute(_MOVE, _state(outcome))
    outbox.enqueue(connection, [_with_review(connection, ticket, outcome, urgent)])


def _state(outcome: Outcome) -> dict[str, object]:
    return {"ticket_id": outcome.id, "status": outcome.status.value, "outcome": outcome.model_dump_json()}


def _row(decision: Decision) -> dict[str, object]:
    return {
        **_state(decision.outcome),
        "category": decision.outcome.category,
        "cause": decision.cause,
        "bundle": decision.outcome.bundle,
        "attempt": decision.attempt.model_dump_json(),
    }


def _with_review(connection: Connection, ticket: Ticket, outcome: Outcome, urgent: bool) -> outbox.Change:
    if outcome.status not in (Status.NEEDS_APPROVAL, Status.NEEDS_HUMAN):
        return outbox.Change(ticket, outcome)
    return outbox.Change(ticket, outcome, reviews.open_for(connection, outcome, urgent=urgent), urgent)
