"""Accepting tickets."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from shortrein.core.errors import ConflictError, InputError
from shortrein.core.ids import new_id
from shortrein.core.outcome import Outcome, Status
from shortrein.core.ticket import Origin, Submission
from shortrein.store.clock import now
from shortrein.store.schema.tickets import tickets
from shortrein.store.statements import insert_new
from shortrein.store.tickets import outcome_of


@dataclass(frozen=True)
class Accepted:
    outcome: Outcome
    repeat: bool


def accept(connection: Connection, submission: Submission, origin: Origin) -> Accepted:
    """Queue a ticket, or find its earlier submission. A refusal leaves the transaction usable."""
    ticket_id = new_id("t")
    row = {
        "id": ticket_id,
        "source": origin.source,
        "external_id": submission.external_id,
        "fingerprint": submission.fingerprint(),
        "conversation": _conversation(connection, submission) or ticket_id,
        "in_reply_to": submission.in_reply_to,
        "sender": submission.sender,
        "subject": submission.subject,
        "body": submission.body,
        "metadata": submission.metadata,
        "origin": origin.model_dump(mode="json", exclude_defaults=True),
        "status": Status.QUEUED,
        "token": 0,
        "attempts": 0,
    }
    insert = insert_new(connection, tickets).values(received_at=now()).returning(tickets.c.seq)
    if connection.scalar(insert, row) is not None:
        return Accepted(
            Outcome(id=ticket_id, external_id=submission.external_id, status=Status.QUEUED), False
        )

    same = (tickets.c.source == origin.source, tickets.c.external_id == submission.external_id)
    earlier = connection.execute(select(tickets).where(*same)).one()
    if earlier.fingerprint != row["fingerprint"]:
        raise ConflictError(
            f"external_id {submission.external_id!r} is already ticket {earlier.id}, with other content. "
            "Give a new ticket a new external_id."
        )
    return Accepted(outcome_of(earlier), True)


def _conversation(connection: Connection, submission: Submission) -> str | None:
    if submission.in_reply_to is None:
        return None
    theirs = (tickets.c.id == submission.in_reply_to, tickets.c.sender == submission.sender)
    conversation: str | None = connection.scalar(select(tickets.c.conversation).where(*theirs))
    if conversation is None:
        raise InputError(f"in_reply_to: this sender has no ticket {submission.in_reply_to!r}.")
    return conversation
