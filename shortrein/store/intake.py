"""Accepting tickets, once each, and finding the thread that a new message belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import cache

from sqlalchemy import JSON, Connection, Executable, Insert, bindparam, exists, select

from shortrein.core.errors import ConflictError, InputError, ShortreinError
from shortrein.core.outcome import Outcome
from shortrein.core.status import Status
from shortrein.core.ticket import OUTREACH, Origin, Submission
from shortrein.core.values import digest_bytes, new_id
from shortrein.store.schema import tickets
from shortrein.store.statements import elements_of, insert_new, now
from shortrein.store.tickets import AnyRow, outcome_of
from shortrein.telemetry.spans import begin_trace

# Accepting tickets.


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
    drafts = [
        _row(connection, submission, origin) if erased is None else _repeat_of(erased, submission)
        for (submission, origin), erased in zip(batch, _erased_among(connection, batch), strict=True)
    ]
    rows = [row for row in drafts if isinstance(row, dict)]
    new = set(connection.scalars(_stamped(insert_new(connection, tickets)), rows)) if rows else set()
    results: list[Accepted | ShortreinError] = []
    for row, (submission, _) in zip(drafts, batch, strict=True):
        if not isinstance(row, dict):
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


# An erased ticket that is sent again counts as a repeat, and stays erased.


_key = elements_of(bindparam("keys", type_=JSON))
# Each is looked up alone. Given a list, PostgreSQL may read all the tickets of a source that is new to it.
_ERASED = select(
    select(tickets.c.seq)
    .where(tickets.c.source == _key[0].as_string(), tickets.c.external_id == _key[1].as_string())
    .correlate(_key.table)
    .scalar_subquery()
).select_from(_key.table)


def stand_in(source: str, external_id: str | None) -> str | None:
    """What erasure leaves in place of an `external_id`, which may itself name the customer."""
    if external_id is None:
        return None
    return "erased:" + digest_bytes(f"{source}\0{external_id}".encode())


def _erased_among(connection: Connection, batch: Sequence[tuple[Submission, Origin]]) -> list[AnyRow | None]:
    keys = [(origin.source, stand_in(origin.source, submission.external_id)) for submission, origin in batch]
    wanted = [key for key in keys if key[1]]
    places = [seq for seq in connection.scalars(_ERASED, {"keys": wanted}) if seq] if wanted else []
    rows = connection.execute(select(tickets).where(tickets.c.seq.in_(places))).all() if places else []
    found = {(row.source, row.external_id): row for row in rows}
    return [found.get(key) for key in keys]


def _repeat_of(erased: AnyRow, submission: Submission) -> Accepted | ConflictError:
    if erased.fingerprint == submission.fingerprint():
        return Accepted(outcome_of(erased).model_copy(update={"external_id": submission.external_id}), True)
    return ConflictError(
        f"external_id {submission.external_id!r} was ticket {erased.id}, which had other content and is "
        "erased. Give a new ticket a new external_id."
    )


# A sender's earlier tickets, as a channel needs them to place a new message.


LOOK_BACK = 200

_COLUMNS = (tickets.c.id, tickets.c.external_id, tickets.c.in_reply_to, tickets.c.status, tickets.c.origin)
_EARLIER = select(*_COLUMNS, (now() - tickets.c.received_at).label("age"))


@dataclass(frozen=True)
class Earlier:
    id: str
    external_id: str | None
    in_reply_to: str | None
    status: Status
    origin: Origin
    age_seconds: float


def recent(connection: Connection, source: str, sender: str) -> list[Earlier]:
    """Newest first. Tickets that share an id are under `source` and a suffix, and are included."""
    theirs = _EARLIER.where(tickets.c.sender == sender, tickets.c.source.startswith(source, autoescape=True))
    return [
        _as_earlier(row) for row in connection.execute(theirs.order_by(tickets.c.seq.desc()).limit(LOOK_BACK))
    ]


def has_written(connection: Connection, sender: str, since: date) -> bool:
    start = datetime.combine(since, time.min, UTC).timestamp()
    theirs = (tickets.c.sender == sender, tickets.c.source != OUTREACH, tickets.c.status != Status.IGNORED)
    return bool(connection.scalar(select(exists().where(*theirs, tickets.c.received_at >= start))))


def find(connection: Connection, source: str, external_id: str | None) -> Earlier | None:
    """It may have been erased since."""
    if external_id is None:
        return None
    named = tickets.c.external_id.in_([external_id, stand_in(source, external_id)])
    row = connection.execute(_EARLIER.where(tickets.c.source == source, named)).first()
    return _as_earlier(row) if row else None


def _as_earlier(row: AnyRow) -> Earlier:
    origin = Origin.model_validate(row.origin)
    return Earlier(row.id, row.external_id, row.in_reply_to, Status(row.status), origin, row.age)
