"""The state of the whole fleet, in figures. Each query reads only open or recent rows, by an index."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, func, select

from shortrein.core.outcome import Status
from shortrein.store import backlog
from shortrein.store.clock import now
from shortrein.store.schema.outbox import outbox
from shortrein.store.schema.reviews import reviews
from shortrein.store.schema.tickets import tickets


class Reading(NamedTuple):
    name: str
    meaning: str
    labels: list[str]
    rows: Sequence[Any]
    """Each is the labels' values, then the figure."""


def _tickets(status: Status) -> Select[int]:
    return select(func.count()).where(tickets.c.status == status.value)


_AGE = backlog.oldest(backlog.QUEUED).with_only_columns(now() - tickets.c.received_at).limit(1)
_RECENT = tickets.c.decided_at > now() - 300
_QUERIES: dict[str, tuple[str, Select[*tuple[Any, ...]]]] = {
    "tickets_queued": ("Tickets waiting for a runner.", _tickets(Status.QUEUED)),
    "tickets_working": ("Tickets being decided.", _tickets(Status.WORKING)),
    "tickets_acting": ("Approved tickets not yet carried out.", _tickets(Status.ACTING)),
    "oldest_queued_seconds": ("The age of the oldest queued ticket.", select(_AGE.scalar_subquery())),
    "reviews_open": (
        "Reviews waiting for a person.",
        select(func.count()).where(reviews.c.decision.is_(None)),
    ),
    "outbox_pending": (
        "Messages not yet delivered.",
        select(func.count()).where(outbox.c.state == "pending"),
    ),
    "recently_decided": (
        "Tickets decided in the last five minutes.",
        select(tickets.c.status, func.coalesce(tickets.c.cause, "").label("cause"), func.count())
        .where(_RECENT)
        .group_by(tickets.c.status, tickets.c.cause),
    ),
}


def read(connection: Connection) -> list[Reading]:
    readings = []
    for name, (meaning, query) in _QUERIES.items():
        result = connection.execute(query)
        readings.append(Reading(name, meaning, list(result.keys())[:-1], result.all()))
    return readings
