"""All that a person needs in order to decide one ticket."""

from datetime import datetime

from sqlalchemy import Connection

from shortrein.core.attempt import Attempt
from shortrein.core.frozen import Frozen
from shortrein.core.outcome import Outcome, Status
from shortrein.core.review import Review
from shortrein.core.ticket import Ticket
from shortrein.core.verdict import Propose
from shortrein.pipeline.verifier import whole_reply
from shortrein.store import actions, conversations, listing, originals, outbox, reviews, spot_checks, tickets
from shortrein.store.actions import Approved
from shortrein.store.erasure import ERASED
from shortrein.store.listing import ListedTicket
from shortrein.store.originals import Original
from shortrein.store.outbox import Delivery
from shortrein.store.spot_checks import SpotCheck


class Exchange(Frozen):
    """One message in the conversation, and our reply to it."""

    ticket_id: str
    received_at: datetime
    body: str
    status: Status
    reply: str | None


class Dossier(Frozen):
    ticket: Ticket
    outcome: Outcome
    attempt: Attempt
    reply_once_approved: str | None
    thread: list[Exchange]
    reviews: list[Review]
    actions: list[Approved]
    spot_check: SpotCheck | None
    original: Original | None
    deliveries: list[Delivery]
    other_tickets: list[ListedTicket]
    """The same sender's latest, outside this conversation."""

    @property
    def open_review(self) -> Review | None:
        return next((review for review in self.reviews if review.decision is None), None)


def dossier(connection: Connection, ticket_id: str) -> Dossier:
    # Reviews are read first. If the proposal changes meanwhile, the review shown with it is already closed.
    history = reviews.of_ticket(connection, ticket_id)
    record = tickets.get(connection, ticket_id)
    thread = conversations.around(connection, ticket_id)
    attempt = record.attempt
    waiting = record.outcome.status is Status.NEEDS_APPROVAL
    theirs = (
        listing.from_sender(connection, record.ticket.sender, 8) if record.ticket.sender != ERASED else []
    )
    return Dossier(
        ticket=record.ticket,
        outcome=record.outcome,
        attempt=attempt,
        reply_once_approved=whole_reply(Propose(attempt.proposals, attempt.draft)).text if waiting else None,
        thread=[_exchange(tickets.get(connection, member)) for member in thread],
        reviews=history,
        actions=actions.of_ticket(connection, ticket_id),
        spot_check=spot_checks.of_ticket(connection, ticket_id),
        original=originals.get(connection, ticket_id),
        deliveries=outbox.for_ticket(connection, ticket_id),
        other_tickets=[other for other in theirs if other.id not in thread],
    )


def _exchange(record: tickets.Record) -> Exchange:
    return Exchange(
        ticket_id=record.ticket.id,
        received_at=record.ticket.received_at,
        body=record.ticket.body,
        status=record.outcome.status,
        reply=record.outcome.reply,
    )
