"""The counts behind the dashboard and the metrics. Days are UTC."""

from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from itertools import pairwise, product
from typing import Any, NamedTuple

from pydantic import computed_field
from sqlalchemy import (
    JSON,
    BigInteger,
    ColumnElement,
    Connection,
    Label,
    Select,
    bindparam,
    cast,
    func,
    select,
    true,
)

from shortrein.core.attempt import UNKNOWN
from shortrein.core.outcome import Outcome
from shortrein.core.rates import Rate
from shortrein.core.review import SYSTEM
from shortrein.core.status import Cause, Status
from shortrein.core.values import Frozen, Money
from shortrein.store import queue
from shortrein.store.reviews import OPEN, UNKNOWN_CAUSES, ReviewedFor
from shortrein.store.schema import (
    actions,
    corrections,
    erasures,
    outbox,
    outbox_events,
    reviews,
    spot_checks,
    tickets,
)
from shortrein.store.spot_checks import WAITING
from shortrein.store.statements import elements_of, moment, now
from shortrein.store.tickets import outcome_of

HOUR, DAY, WEEK = 3600, 86_400, 7 * 86_400
AGES = {"under 1 hour": HOUR, "1 to 4 hours": 4 * HOUR, "4 to 24 hours": DAY, "1 to 3 days": 3 * DAY}
OLDEST = "over 3 days"

_ANY = true()
_DRAFT = reviews.c.cause.in_([Cause.HELD_ANSWER, Cause.HELD_QUESTION])
_BY_THE_DESK = reviews.c.procedures.is_not(None)
"""The review of what the desk decided by itself, and not of what a person then made of it."""


class Volume(NamedTuple):
    start: float
    status: str
    reviewed_for: ReviewedFor
    tickets: int


class Backlog(Frozen):
    open: int
    urgent: int
    overdue: int


class Watch(Frozen):
    """The share of tickets that the router could not place: the last seven days, and the seven before."""

    this_week: Rate
    last_week: Rate

    @computed_field  # type: ignore[prop-decorator]
    @property
    def alarm(self) -> bool:
        """The one-sided 95% bounds do not meet. That is stricter than one test, since it is asked often."""
        risen = (self.this_week.value or 0) > (self.last_week.value or 0)
        return risen and self.this_week.lower_bound() > self.last_week.upper_bound()


_cell = elements_of(bindparam("cells", type_=JSON))
_start = _cell[0].as_float()
_VOLUME = select(
    select(func.count())
    .where(tickets.c.reviewed_for == _cell[2].as_string(), tickets.c.status == _cell[1].as_string())
    .where(tickets.c.received_at >= _start, tickets.c.received_at < _start + bindparam("seconds"))
    .correlate(_cell.table)
    .scalar_subquery(),
    _cell,
)


def volume(connection: Connection, starts: Sequence[float], seconds: float) -> list[Volume]:
    """Tickets received in `seconds` from each start. Counting ranges of an index is quicker than grouping."""
    cells = list(product(starts, Status, ("nothing", "unknown", "other")))
    rows = connection.execute(_VOLUME, {"cells": cells, "seconds": float(seconds)})
    return [Volume(start, status, why, count) for count, (start, status, why) in rows if count]


def unknown_rate(volumes: Sequence[Volume]) -> Rate:
    unknown = sum(it.tickets for it in volumes if it.reviewed_for == "unknown")
    return Rate(count=unknown, total=sum(it.tickets for it in volumes))


def unknown_watch(connection: Connection) -> Watch:
    start = connection.execute(select(now())).scalar_one() + 1 - WEEK
    return Watch(
        this_week=unknown_rate(volume(connection, [start], WEEK)),
        last_week=unknown_rate(volume(connection, [start - WEEK], WEEK)),
    )


def spot_check_errors(connection: Connection, since: float) -> dict[date, Rate]:
    day = _day(spot_checks.c.drawn_at)
    counts = select(day, func.count().filter(spot_checks.c.verdict == "wrong"), func.count())
    query = counts.where(spot_checks.c.verdict.in_(["right", "wrong"]), spot_checks.c.drawn_at >= since)
    rows = connection.execute(query.group_by(day))
    return {_date(day): Rate(count=wrong, total=total) for day, wrong, total in rows}


def drafts_unchanged(connection: Connection, since: float) -> dict[str, Rate]:
    """For each category: of the drafts that a person decided, those sent as they were."""
    unchanged = func.count().filter(reviews.c.decision == "approve")
    query = select(reviews.c.category, unchanged, func.count())
    drafts = (_DRAFT, reviews.c.opened_at >= since)
    rows = connection.execute(
        query.where(*drafts, reviews.c.decided_by != SYSTEM, _BY_THE_DESK).group_by(reviews.c.category)
    )
    return {category: Rate(count=count, total=total) for category, count, total in rows if category}


def drafts_of(connection: Connection, procedure: str, since: float) -> Rate:
    """Of its drafts that a person decided, those sent word for word."""
    unchanged = func.count().filter(reviews.c.decision == "approve", reviews.c.text.is_(None))
    theirs = (_DRAFT, _names(reviews.c.procedures, procedure), reviews.c.opened_at >= since)
    count, total = connection.execute(
        select(unchanged, func.count()).where(*theirs, reviews.c.decided_by != SYSTEM)
    ).one()
    return Rate(count=count, total=total)


def drafted_procedures(connection: Connection) -> list[str]:
    drafted = connection.scalars(select(reviews.c.procedures).where(_DRAFT, _BY_THE_DESK).distinct())
    return sorted({name for names in drafted for name in names.split(",")})


def checks_of(connection: Connection, procedure: str, since: float) -> Rate:
    """Of its spot checks, those that found it wrong."""
    counts = select(func.count().filter(spot_checks.c.verdict == "wrong"), func.count())
    theirs = (~WAITING, _names(spot_checks.c.procedures, procedure), spot_checks.c.drawn_at >= since)
    count, total = connection.execute(counts.where(*theirs)).one()
    return Rate(count=count, total=total)


def _names(names: ColumnElement[str], procedure: str) -> ColumnElement[bool]:
    return ("," + names + ",").contains(f",{procedure},", autoescape=True)


class Opened(NamedTuple):
    cause: str | None
    procedures: str | None
    kind: str
    reviews: int


def opened(connection: Connection, since: float) -> list[Opened]:
    groups = reviews.c["cause", "procedures", "kind"]
    counts = select(*groups, func.count()).where(
        reviews.c.opened_at.between(since, select(now() + 1).scalar_subquery())
    )
    return [Opened._make(row) for row in connection.execute(counts.group_by(*groups))]


def confusion(connection: Connection, since: float) -> dict[str, dict[str, int]]:
    """Counts by the category that a person gave, then by the one that the router chose."""
    pair = (corrections.c.category, corrections.c.predicted)
    query = select(*pair, func.count()).where(corrections.c.made_at >= since).group_by(*pair).order_by(*pair)
    counts: dict[str, dict[str, int]] = {}
    for right, chosen, count in connection.execute(query):
        counts.setdefault(right, {})[chosen] = count
    return counts


def waiting(connection: Connection) -> tuple[int, int]:
    """How many reviews, and how many spot checks. Only indexes are read."""
    counts = [select(func.count()).where(condition).scalar_subquery() for condition in (OPEN, WAITING)]
    row = connection.execute(select(*counts)).one()
    return row[0], row[1]


def backlog(connection: Connection, hours: tuple[float, float]) -> Backlog:
    """`hours` says when an ordinary and an urgent review are overdue."""
    total, urgent, *in_time = connection.execute(
        select(
            _open(),
            _open(reviews.c.urgent == true()),
            _open_within(hours[0] * HOUR, ~reviews.c.urgent),
            _open_within(hours[1] * HOUR, reviews.c.urgent),
        )
    ).one()
    return Backlog(open=total, urgent=urgent, overdue=total - sum(in_time))


def backlog_ages(connection: Connection) -> dict[str, int]:
    within = connection.execute(select(*map(_open_within, AGES.values()), _open())).one()
    return dict(zip([*AGES, OLDEST], [more - fewer for fewer, more in pairwise([0, *within])], strict=True))


def _open(*conditions: ColumnElement[bool]) -> ColumnElement[int]:
    return select(func.count()).where(OPEN, *conditions).scalar_subquery()


def _open_within(seconds: float, only: ColumnElement[bool] = _ANY) -> ColumnElement[int]:
    """The young are few, however long the queue is. The clock is read once, and not for each."""
    young = reviews.c.opened_at > select(now() - seconds).scalar_subquery()
    return select(func.count().filter(only)).where(OPEN, young).scalar_subquery()


def refunds(connection: Connection, since: float) -> dict[date, list[Money]]:
    """What was refunded and read back each day: a total for each currency."""
    query = select(actions.c.updated_at, actions.c.proposal["refund"], actions.c.proposal["awaits"])
    paid: dict[date, list[Money]] = {}
    for at, refund, awaits in connection.execute(
        query.where(actions.c.state == "done", actions.c.updated_at >= since)
    ):
        if refund and not awaits:
            paid.setdefault(moment(at).date(), []).append(Money(**refund))
    return {day: totals(amounts) for day, amounts in paid.items()}


def totals(amounts: Iterable[Money]) -> list[Money]:
    """A sum for each currency."""
    sums: dict[str, Decimal] = {}
    for money in amounts:
        sums[money.currency] = sums.get(money.currency, 0) + money.amount
    return [Money.of(amount, currency) for currency, amount in sums.items()]


def escalated_for(
    connection: Connection, wanted: tuple[str, ...], since: float, limit: int
) -> list[tuple[str, str]]:
    """The ids and words of the latest tickets that went to a person for one of these causes."""
    query = select(tickets.c.id, func.substr(tickets.c.body, 1, 400)).join_from(reviews, tickets)
    query = query.where(
        reviews.c.cause.in_(wanted), reviews.c.opened_at >= since, tickets.c.attempt.is_not(None)
    )
    return list(dict.fromkeys(connection.execute(query.order_by(reviews.c.opened_at.desc()).limit(limit))))


def _day(seconds: ColumnElement[Any]) -> Label[int]:
    return (cast(seconds, BigInteger) // DAY).label("day")


def _date(day: int) -> date:
    return moment(day * DAY).date()


# What the router made of recent tickets.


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


# The state of the whole fleet, in figures. Each query reads only open or recent rows, by an index.


class Reading(NamedTuple):
    name: str
    meaning: str
    labels: list[str]
    rows: Sequence[Any]
    """Each is the labels' values, then the figure."""


def _tickets(status: Status) -> Select[int]:
    return select(func.count()).where(tickets.c.status == status.value)


_AGE = queue.oldest(queue.QUEUED).with_only_columns(now() - tickets.c.received_at).limit(1)
_RECENT = (
    select(tickets.c.status, func.coalesce(tickets.c.cause, "").label("cause"))
    .where(tickets.c.decided_at > now() - 300)
    .cte("recent")
    .prefix_with("MATERIALIZED")  # or SQLite reads every ticket, to have them in the order of the groups
)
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
    "events_pending": ("Events that Prefect has not yet taken.", select(func.count(outbox_events.c.seq))),
    "recently_decided": (
        "Tickets decided in the last five minutes.",
        select(*_RECENT.c, func.count()).group_by(*_RECENT.c),
    ),
}


def read(connection: Connection) -> list[Reading]:
    readings = []
    for name, (meaning, query) in _QUERIES.items():
        result = connection.execute(query)
        readings.append(Reading(name, meaning, list(result.keys())[:-1], result.all()))
    return readings
