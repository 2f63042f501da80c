"""The transaction in which a runner's decisions become the record."""

import random
from collections.abc import Sequence

from sqlalchemy import Connection

from shortrein.core.attempt import Decision
from shortrein.core.outcome import Status
from shortrein.core.review import SYSTEM
from shortrein.runtime.amending import as_draft
from shortrein.runtime.conversation import Conversation, Event
from shortrein.runtime.service import Service
from shortrein.store import audit, decisions, spot_checks, switches
from shortrein.store.decisions import Finished

_AUTOMATIC = (Status.ANSWERED, Status.ASKED, Status.IGNORED)


def commit(connection: Connection, service: Service, batch: Sequence[Finished]) -> list[Finished]:
    """Returns what was stored. A decision whose lease was lost is dropped."""
    held = decisions.still_held(connection, batch)
    events: list[Event] = []
    for position, (lease, decision) in enumerate(held):
        if lease.ticket.in_reply_to:
            conversation = Conversation(connection, lease.ticket, service.review.max_questions, events)
            held[position] = Finished(lease, conversation.continued_by(decision))
    if any(decision.outcome.reply for _, decision in held):
        on = switches.turned_on(connection)
        held = [Finished(lease, _held_if_needed(decision, service, on)) for lease, decision in held]

    decisions.record(connection, held)
    spot_checks.draw(connection, [lease.ticket.id for lease, it in held if _drawn(it, service)])
    for event in events:
        audit.append(connection, SYSTEM, event.name, ticket=event.ticket_id, because_of=event.because_of)
    return held


def _held_if_needed(decision: Decision, service: Service, on: dict[str, str]) -> Decision:
    category = decision.outcome.category
    if decision.outcome.reply is None:
        return decision
    if switches.PAUSE in on:
        return as_draft(decision, "The desk was paused, so this reply waits for a person.")
    if category in service.review.drafts_only or switches.drafts_only(category) in on:
        return as_draft(decision, "This category is set to drafts only, so the reply waits for a person.")
    return decision


def _drawn(decision: Decision, service: Service) -> bool:
    return decision.outcome.status in _AUTOMATIC and random.random() < service.review.spot_check_rate
