"""Opening, claiming and closing reviews. A ticket has at most one that is open."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from sqlalchemy import ColumnElement, Connection, Text, bindparam, case, func, insert, or_, select, update

from shortrein.core.errors import ConflictError, NotFoundError
from shortrein.core.outcome import Outcome
from shortrein.core.review import SYSTEM, Kind, Review
from shortrein.core.status import Cause, Status
from shortrein.core.values import new_id, storable
from shortrein.store.schema import reviews, tickets
from shortrein.store.statements import now
from shortrein.store.tickets import AnyRow

OPEN = reviews.c.decision.is_(None)
AWAKE = func.coalesce(reviews.c.snoozed_until, 0) <= now()
UNKNOWN_CAUSES = (Cause.UNKNOWN, Cause.UNSURE)

ReviewedFor = Literal["nothing", "unknown", "alarm", "other"]
"""Why a ticket has ever had a review. `other` includes a review of a later message in its conversation."""

_INSERT = insert(reviews).values(opened_at=now())
_own = tickets.alias("own")
_OWN = select(_own).where(_own.c.id == bindparam("ticket"))
_MARK = case(
    (
        (tickets.c.id == bindparam("ticket")) & (tickets.c.reviewed_for != "unknown"),
        bindparam("mark", type_=Text),
    ),
    (tickets.c.reviewed_for == "nothing", "other"),
    else_=tickets.c.reviewed_for,
)
_MARK_REVIEWED = (
    update(tickets)
    .where(tickets.c.conversation == _OWN.with_only_columns(_own.c.conversation).scalar_subquery())
    .where(tickets.c.seq <= _OWN.with_only_columns(_own.c.seq).scalar_subquery())
    .where(tickets.c.reviewed_for != _MARK)
    .values(reviewed_for=_MARK)
)
_KINDS: dict[str | None, Kind] = {
    Cause.HELD_ANSWER: "draft",
    Cause.HELD_QUESTION: "draft",
    Cause.ALARM: "alarm",
}


@dataclass(frozen=True)
class Opening:
    outcome: Outcome
    cause: str | None
    urgent: bool
    procedures: tuple[str, ...] = ()
    """Those that the desk chose by itself."""
    id: str = field(default_factory=lambda: new_id("r"))

    @property
    def kind(self) -> Kind:
        if self.outcome.status is Status.NEEDS_APPROVAL:
            return "approval"
        return _KINDS.get(self.cause, "escalation")

    @property
    def reviewed_for(self) -> ReviewedFor:
        if self.cause in UNKNOWN_CAUSES:
            return "unknown"
        return "alarm" if self.cause == Cause.ALARM else "other"


def open_all(connection: Connection, openings: Sequence[Opening]) -> None:
    rows = [
        {
            "id": opening.id,
            "ticket_id": opening.outcome.id,
            "kind": opening.kind,
            "cause": opening.cause,
            "reason": opening.outcome.reason,
            "urgent": opening.urgent,
            "category": opening.outcome.category,
            "procedures": ",".join(opening.procedures) or None,
        }
        for opening in openings
    ]
    if rows:
        connection.execute(_INSERT, rows)
        connection.execute(
            _MARK_REVIEWED, [{"ticket": it.outcome.id, "mark": it.reviewed_for} for it in openings]
        )


def get(connection: Connection, review_id: str) -> Review:
    """A review by its id, or a ticket's latest review by the ticket's id."""
    column = reviews.c.ticket_id if review_id.startswith("t_") else reviews.c.id
    latest = select(reviews).where(column == storable(review_id)).order_by(reviews.c.seq.desc())
    row = connection.execute(latest).first()
    if row is None:
        raise NotFoundError(f"There is no review {review_id!r}.")
    return review_of(row)


def list_open(connection: Connection, limit: int) -> list[Review]:
    """Urgent reviews first, then the oldest."""
    first = select(reviews).where(OPEN, AWAKE).order_by(reviews.c.urgent.desc(), reviews.c.seq).limit(limit)
    return [review_of(row) for row in connection.execute(first)]


def of_ticket(connection: Connection, ticket_id: str) -> list[Review]:
    """Oldest first."""
    mine = select(reviews).where(reviews.c.ticket_id == storable(ticket_id)).order_by(reviews.c.seq)
    return [review_of(row) for row in connection.execute(mine)]


def opened_within(connection: Connection, cause: str, seconds: float) -> bool:
    recent = select(reviews.c.seq).where(reviews.c.cause == cause, reviews.c.opened_at > now() - seconds)
    return connection.scalar(recent.limit(1)) is not None


def close(
    connection: Connection,
    review: Review,
    decision: str,
    by: str,
    *,
    note: str | None = None,
    text: str | None = None,
) -> None:
    """Record the decision. Of any number of simultaneous callers, exactly one succeeds."""
    said = {"decision": decision, "note": note, "text": text}
    _change(connection, review, _free_for(by), decided_by=by, decided_at=now(), **said)
    refuse_if_held(connection, review.ticket_id, by)


def claim(connection: Connection, review_id: str, by: str, *, take_over: bool = False) -> Review:
    """A claim covers the whole conversation."""
    review = get(connection, review_id)
    connection.execute(
        select(tickets.c.seq).where(tickets.c.id == _conversation(review.ticket_id)).with_for_update()
    )
    if take_over:
        _free_conversation(connection, review.ticket_id)
    refuse_if_held(connection, review.ticket_id, by)
    _change(connection, review, _free_for(by), owner=by, claimed_at=now())
    return get(connection, review.id)


def give_back(connection: Connection, ticket_id: str, owner: str) -> None:
    """The ticket's open review, if it has one, is this person's, unless a colleague has the conversation."""
    with suppress(NotFoundError, ConflictError):
        if (review := get(connection, ticket_id)).decision is None:
            refuse_if_held(connection, ticket_id, owner)
            _change(connection, review, OPEN, owner=owner, claimed_at=now())


def holder(connection: Connection, ticket_id: str) -> str | None:
    """Who has claimed a review of this ticket's conversation."""
    return next((row.owner for row in _claimed_around(connection, ticket_id)), None)


def refuse_if_held(connection: Connection, ticket_id: str, person: str) -> None:
    if (owner := holder(connection, ticket_id)) not in (None, person):
        raise _held_by(owner)


def release(connection: Connection, review_id: str, by: str) -> Review:
    review = get(connection, review_id)
    _change(connection, review, _free_for(by), owner=None, claimed_at=None)
    refuse_if_held(connection, review.ticket_id, by)
    _free_conversation(connection, review.ticket_id)
    return get(connection, review.id)


def sleep(connection: Connection, review: Review, seconds: float) -> None:
    _change(connection, review, OPEN, snoozed_until=now() + seconds if seconds else None)


def release_stale(connection: Connection, seconds: float) -> int:
    stale = update(reviews).where(OPEN, reviews.c.claimed_at < now() - seconds)
    return connection.execute(stale.values(owner=None, claimed_at=None)).rowcount


def release_all(connection: Connection, owner: str) -> int:
    theirs = update(reviews).where(OPEN, reviews.c.owner == owner)
    return connection.execute(theirs.values(owner=None, claimed_at=None)).rowcount


def void(connection: Connection, ticket_id: str, why: str) -> None:
    """Close the ticket's open review, if it has one, because events have overtaken it."""
    # With `decision IS NULL` in the update itself, SQLite would walk the index of all open reviews.
    latest = select(reviews.c.seq, reviews.c.decision).where(reviews.c.ticket_id == ticket_id)
    for seq, decision in connection.execute(latest).all():
        if decision is None:
            overtaken = update(reviews).where(reviews.c.seq == seq, OPEN)
            connection.execute(overtaken.values(decision=why, decided_by=SYSTEM, decided_at=now()))


def review_of(row: AnyRow) -> Review:
    return Review.model_validate({name: getattr(row, name) for name in Review.model_fields})


def refusal(review: Review) -> ConflictError:
    if review.decision is None:
        return _held_by(review.owner)
    return ConflictError(f"This review was already decided: {review.decision}, by {review.decided_by}.")


def _held_by(owner: str | None) -> ConflictError:
    return ConflictError(f"{owner} has claimed this conversation. Take it over to work on it.")


def _conversation(ticket_id: str) -> ColumnElement[str]:
    """It is named after its first ticket."""
    this = tickets.alias("this")
    return select(this.c.conversation).where(this.c.id == ticket_id).scalar_subquery()


def _claimed_around(connection: Connection, ticket_id: str) -> list[AnyRow]:
    members = select(tickets.c.id).where(tickets.c.conversation == _conversation(ticket_id))
    theirs = select(*reviews.c["seq", "owner", "decision"]).where(reviews.c.ticket_id.in_(members))
    return [row for row in connection.execute(theirs) if row.owner and row.decision is None]


def _free_conversation(connection: Connection, ticket_id: str) -> None:
    claimed = reviews.c.seq.in_([row.seq for row in _claimed_around(connection, ticket_id)])
    connection.execute(update(reviews).where(claimed).values(owner=None, claimed_at=None))


def _free_for(person: str) -> ColumnElement[bool]:
    return OPEN & or_(reviews.c.owner.is_(None), reviews.c.owner == person)


def _change(connection: Connection, review: Review, allowed: ColumnElement[bool], **values: object) -> None:
    change = update(reviews).where(reviews.c.id == review.id, allowed).values(values)
    if connection.execute(change).rowcount == 0:
        raise refusal(get(connection, review.id))
