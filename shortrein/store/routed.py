"""What the router made of recent tickets."""

from sqlalchemy import Connection, select

from shortrein.core.classification import UNKNOWN
from shortrein.core.outcome import Outcome
from shortrein.store.schema.oversight import corrections, erasures
from shortrein.store.schema.reviews import reviews
from shortrein.store.schema.tickets import tickets
from shortrein.store.statistics import UNKNOWN_CAUSES
from shortrein.store.tickets import outcome_of


def unplaced(connection: Connection, limit: int) -> list[str]:
    """The words of tickets that it could not place, nor a reviewer after it. Newest first."""
    query = (
        select(tickets.c.subject, tickets.c.body)
        .where(
            tickets.c.id.in_(select(reviews.c.ticket_id).where(reviews.c.cause.in_(UNKNOWN_CAUSES))),
            tickets.c.id.not_in(select(corrections.c.ticket_id).where(corrections.c.category != UNKNOWN)),
            tickets.c.id.not_in(select(erasures.c.ticket_id)),
        )
        .order_by(tickets.c.seq.desc())
    )
    return [body.strip() or subject for subject, body in connection.execute(query.limit(limit))]


def latest_outcomes(connection: Connection, limit: int) -> list[Outcome]:
    query = select(tickets).where(tickets.c.outcome.is_not(None)).order_by(tickets.c.seq.desc())
    return [outcome_of(row) for row in connection.execute(query.limit(limit))]
