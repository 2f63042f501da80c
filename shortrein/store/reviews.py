"""The review queue."""

from sqlalchemy import Connection, and_, insert, or_, select, update

from shortrein.core.errors import ConflictError, NotFoundError
from shortrein.core.ids import new_id
from shortrein.core.outcome import Outcome, Status
from shortrein.core.review import Review, Ruling
from shortrein.core.text import storable
from shortrein.store.clock import moment, now
from shortrein.store.schema.reviews import reviews
from shortrein.store.tickets import AnyRow


def open_for(connection: Connection, outcome: Outcome, *, urgent: bool) -> None:
    kind = "approval" if outcome.status is Status.NEEDS_APPROVAL else "escalation"
    row = {
        "id": new_id("r"),
        "ticket_id": outcome.id,
        "kind": kind,
        "reason": outcome.reason,
        "urgent": urgent,
    }
    connection.execute(insert(reviews).values(opened_at=now()), row)


def list_open(connection: Connection, limit: int, after: str | None = None) -> list[Review]:
    """Urgent reviews first, then the oldest. `after` is the id of the last review on the page before."""
    query = select(reviews).where(reviews.c.decision.is_(None))
    if after is not None:
        last = _row(connection, after)
        later = and_(reviews.c.urgent == last.urgent, reviews.c.seq > last.seq)
        query = query.where(or_(later, ~reviews.c.urgent) if last.urgent else later)
    rows = connection.execute(query.order_by(reviews.c.urgent.desc(), reviews.c.seq).limit(limit))
    return [_review(row) for row in rows]


def get(connection: Connection, review_id: str) -> Review:
    """A review by its id, or a ticket's latest review by the ticket's id."""
    return _review(_row(connection, review_id))


def close(connection: Connection, review: Review, ruling: Ruling, by: str) -> None:
    """Record the decision. Of any number of simultaneous callers, exactly one succeeds."""
    undecided = update(reviews).where(reviews.c.id == review.id, reviews.c.decision.is_(None))
    decided = undecided.values(decision=ruling.decision, decided_by=by, decided_at=now(), note=ruling.note)
    if connection.execute(decided).rowcount == 0:
        first = get(connection, review.id)
        raise ConflictError(
            f"Review {review.id} was already decided: {first.decision}, by {first.decided_by}."
        )


def _row(connection: Connection, review_id: str) -> AnyRow:
    column = reviews.c.ticket_id if review_id.startswith("t_") else reviews.c.id
    latest = select(reviews).where(column == storable(review_id)).order_by(reviews.c.seq.desc())
    row = connection.execute(latest).first()
    if row is None:
        raise NotFoundError(f"There is no review {review_id!r}.")
    return row


def _review(row: AnyRow) -> Review:
    fields = {name: getattr(row, name) for name in Review.model_fields}
    return Review.model_validate({**fields, "opened_at": moment(row.opened_at)})
