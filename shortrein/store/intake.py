"""Accepting tickets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from sqlalchemy import Connection, Executable, Insert, select

from shortrein.core.errors import ConflictError, InputError, ShortreinError
from shortrein.core.ids import new_id
from shortrein.core.outcome import Outcome, Status
from shortrein.core.ticket import Origin, Submission
from shortrein.store.clock import now
from shortrein.store.schema.tickets import tickets
from shortrein.store.statements import insert_new
from shortrein.store.tickets import outcome_of
from shortrein.telemetry.spans import begin_trace


@dataclass(frozen=True)
class Accepted:
    outcome: Outcome
    repeat: bool


def accept(connection: Connection, submission: Submission, origin: Origin) -> Accepted:
    """Queue a ticket, or find its earlier submission. A refusal leaves the transaction usable."""
    [result] = accept_many(connection, [(submission, origin)])
    if isinstance(result, ShortreinError):
        raise result
    return result


def accept_many(
    connection: Connection, batch: Sequence[tuple[Submission, Origin]]
) -> list[Accepted | ShortreinError]:
    """`accept` for each, in order and in one statement. A refusal is returned in the ticket's place."""
    drafts = [_row(connection, submission, origin) for submission, origin in batch]
    rows = [row for row in drafts if not isinstance(row, InputError)]
    new = set(connection.scalars(_stamped(insert_new(connection, tickets)), rows)) if rows else set()
    results: list[Accepted | ShortreinError] = []
    for row, (submission, _) in zip(drafts, batch, strict=True):
        if isinstance(row, InputError):
            results.append(row)
        elif row["id"] in new:
            results.append(_queued(str(row["id"]), submission))
        else:
            results.append(_earlier(connection, row))
    return results


@cache
def _stamped(insert: Insert) -> Executable:
    return insert.values(received_at=now()).returning(tickets.c.id)


def _row(connection: Connection, submission: Submission, origin: Origin) -> dict[str, object] | InputError:
    ticket_id = new_id("t")
    conversation = ticket_id if submission.in_reply_to is None else _conversation(connection, submission)
    if conversation is None:
        return InputError(f"in_reply_to: this sender has no ticket {submission.in_reply_to!r}.")
    return {
        "id": ticket_id,
        "source": origin.source,
        "external_id": submission.external_id,
        "fingerprint": submission.fingerprint(),
        "conversation": conversation,
        "in_reply_to": submission.in_reply_to,
        "sender": submission.sender,
        "subject": submission.subject,
        "body": submission.body,
        "metadata": submission.metadata,
        "origin": origin.model_dump(mode="json", exclude_defaults=True),
        "status": Status.QUEUED.value,
        "token": 0,
        "attempts": 0,
    }


def _conversation(connection: Connection, submission: Submission) -> str | None:
    theirs = (tickets.c.id == submission.in_reply_to, tickets.c.sender == submission.sender)
    conversation: str | None = connection.scalar(select(tickets.c.conversation).where(*theirs))
    return conversation


def _queued(ticket_id: str, submission: Submission) -> Accepted:
    begin_trace(ticket_id)
    return Accepted(Outcome(id=ticket_id, external_id=submission.external_id, status=Status.QUEUED), False)


def _earlier(connection: Connection, row: dict[str, object]) -> Accepted | ConflictError:
    same = (tickets.c.source == row["source"], tickets.c.external_id == row["external_id"])
    earlier = connection.execute(select(tickets).where(*same)).one()
    if earlier.fingerprint == row["fingerprint"]:
        return Accepted(outcome_of(earlier), True)
    return ConflictError(
        f"external_id {row['external_id']!r} is already ticket {earlier.id}, with other content. "
        "Give a new ticket a new external_id."
    )
