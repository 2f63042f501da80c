"""Recording what became of tickets, with their reviews and replies. A batch costs few statements."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select, update

from shortrein.core.attempt import Attempt, Decision
from shortrein.core.outcome import Outcome
from shortrein.core.status import Cause, Status, TransitionError, leading_to, transition
from shortrein.core.ticket import Ticket
from shortrein.store import events, outbox, queue, replies, reviews, search, spot_checks, tickets
from shortrein.store.messages import Change
from shortrein.store.queue import Lease
from shortrein.store.reviews import Opening
from shortrein.store.schema import tickets as table
from shortrein.store.statements import now

_UPDATE = update(table).where(table.c.id == bindparam("ticket_id"))
_UNLEASE = _UPDATE.values(lease_until=None, attempts=0)
_DECIDE = _UNLEASE.values(decided_at=now())
_MOVE = _UNLEASE.where(table.c.status.in_(bindparam("allowed", expanding=True)))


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
    for lease, decision in held:
        transition(Status.ACTING if lease.acting else Status.WORKING, decision.outcome.status)
    connection.execute(_DECIDE, [_row(decision) for _, decision in held])
    openings = [
        (
            lease.ticket,
            Opening(it.outcome, it.cause, it.urgent, () if lease.ticket.rerouted_to else it.procedures),
        )
        for lease, it in held
    ]
    search.add(connection, [(*a, b.decision.attempt) for a, b in zip(openings, held, strict=True)])
    _follow_up(connection, openings)
    if events.are_wanted(connection):
        events.add_outcomes(
            connection, [(a[1], b.decision.procedures) for a, b in zip(openings, held, strict=True)]
        )


def lock(connection: Connection, ticket_id: str) -> tickets.Record:
    """Hold a ticket for the rest of this transaction. Do so before touching its reviews or actions."""
    connection.execute(select(table.c.seq).where(table.c.id == ticket_id).with_for_update())
    return tickets.get(connection, ticket_id)


def move(
    connection: Connection,
    ticket: Ticket,
    outcome: Outcome,
    *,
    urgent: bool = False,
    cause: Cause | None = None,
    by_person: bool = False,
    quietly: bool = False,
) -> None:
    """Give a decided ticket its next outcome, with all that follows from it.

    `quietly` announces nothing, for an outcome that will not outlast the transaction.
    """
    allowed = [status.value for status in leading_to(outcome.status)]
    if not connection.execute(_MOVE, {**_state(outcome), "allowed": allowed}).rowcount:
        raise TransitionError(tickets.get(connection, ticket.id).outcome.status, outcome.status)
    reviews.void(connection, ticket.id, "replaced")
    spot_checks.cancel(connection, ticket.id)
    opening = Opening(outcome, cause, urgent)
    search.add(connection, [(ticket, opening, None)])
    if outcome.reply is not None:
        outbox.dismiss_given_up(connection, ticket.id)
    if quietly:
        reviews.open_all(connection, [opening])
        return
    _follow_up(connection, [(ticket, opening)], by_person=by_person)
    if events.are_wanted(connection):
        attempt = tickets.get(connection, ticket.id).attempt
        events.add_outcomes(connection, [(opening, Decision(outcome, attempt).procedures)])


def replace_attempt(connection: Connection, ticket_id: str, attempt: Attempt) -> None:
    connection.execute(_UPDATE, {"ticket_id": ticket_id, "attempt": attempt.model_dump_json()})


def set_route(connection: Connection, ticket_id: str, category: str) -> None:
    connection.execute(_UPDATE, {"ticket_id": ticket_id, "rerouted_to": category})


def attach(connection: Connection, ticket_id: str, address: str, attempt: Attempt) -> None:
    connection.execute(
        _UPDATE, {"ticket_id": ticket_id, "attached_to": address, "attempt": attempt.model_dump_json()}
    )


def set_cause(connection: Connection, ticket_id: str, cause: Cause) -> None:
    connection.execute(_UPDATE, {"ticket_id": ticket_id, "cause": cause})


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


def _follow_up(
    connection: Connection, moved: Sequence[tuple[Ticket, Opening]], *, by_person: bool = False
) -> None:
    """Open the reviews, and queue the messages, that these outcomes call for."""
    openings, changes = [], []
    for ticket, opening in moved:
        if opening.outcome.status in (Status.NEEDS_APPROVAL, Status.NEEDS_HUMAN):
            openings.append(opening)
            changes.append(Change(ticket, opening.outcome, opening.id, opening.urgent, by_person))
        else:
            changes.append(Change(ticket, opening.outcome, by_person=by_person))
    reviews.open_all(connection, openings)
    replies.add(connection, [change.outcome for change in changes])
    outbox.enqueue(connection, changes)


def hand_over(connection: Connection, lease: Lease) -> None:
    """For a ticket whose ordinary escalation itself keeps failing. It relies on nothing that a desk made."""
    queue.fence(connection, lease)
    reason = "Its outcome could not be recorded. The log says why."
    if lease.acting:
        reason += " Its approved actions may have been done: check the order system."
    ticket = lease.ticket
    outcome = Outcome(id=ticket.id, external_id=ticket.external_id, status=Status.NEEDS_HUMAN, reason=reason)
    set_cause(connection, ticket.id, Cause.CRASHED)
    move(connection, ticket, outcome, urgent=lease.acting, cause=Cause.CRASHED)
