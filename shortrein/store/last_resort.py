"""For a ticket whose ordinary escalation itself keeps failing. It relies on nothing that a desk made."""

from sqlalchemy import Connection

from shortrein.core.outcome import Outcome, Status
from shortrein.store import decisions, queue
from shortrein.store.queue import Lease


def hand_over(connection: Connection, lease: Lease) -> None:
    queue.fence(connection, lease)
    reason = "Its outcome could not be recorded. The log says why."
    if lease.acting:
        reason += " Its approved actions may have been done: check the order system."
    ticket = lease.ticket
    outcome = Outcome(id=ticket.id, external_id=ticket.external_id, status=Status.NEEDS_HUMAN, reason=reason)
    decisions.set_cause(connection, ticket.id, "crashed")
    decisions.move(connection, ticket, outcome, urgent=lease.acting, cause="crashed")
