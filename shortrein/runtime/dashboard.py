"""How the desk is doing: the figures that the console charts and the API serves."""

import time
from collections import Counter
from collections.abc import Sequence
from datetime import date

from sqlalchemy import Connection

from shortrein.core.rates import Rate
from shortrein.core.status import Cause, Status
from shortrein.core.values import Frozen, Money
from shortrein.runtime.settings import ReviewSettings
from shortrein.store import spending, statistics
from shortrein.store.statements import moment
from shortrein.store.statistics import DAY, Backlog, Opened, Volume, Watch

NO_CASES = Rate(count=0, total=0)

_DONE = (Status.ANSWERED, Status.RESOLVED)
_MOST_HANDLED = 12
_NOT_COUNTED = (Status.QUEUED, Status.WORKING, Status.IGNORED)


class Day(Frozen):
    day: date
    volume: dict[str, int]
    automation: Rate
    unknown: Rate
    spot_check_errors: Rate
    model_cost: dict[str, float]
    """US dollars, by tier."""
    refunds: list[Money]


class Handled(Frozen):
    cause: str | None
    """Null for an action that only needed its approval."""
    about: str
    """The procedures that it was read as."""
    tickets: int


class Question(Frozen):
    ticket_id: str
    text: str


class Dashboard(Frozen):
    days: list[Day]
    automation: Rate
    """Of the tickets that wanted an answer, those resolved with no person involved, and not reopened."""
    spot_check_errors: Rate
    unknown: Watch
    drafts_unchanged: dict[str, Rate]
    confusion: dict[str, dict[str, int]]
    causes: dict[str, int]
    handled_by_people: list[Handled]
    backlog: Backlog
    backlog_ages: dict[str, int]
    model_cost: float
    refunds: list[Money]
    unanswered: list[Question]
    """The latest questions that the policies did not answer."""


def dashboard(connection: Connection, settings: ReviewSettings, length: int) -> Dashboard:
    """For the last `length` days, today included."""
    since = (time.time() // DAY - length + 1) * DAY
    days = _days(connection, since, length)
    opened = statistics.opened(connection, since)
    unanswered = statistics.escalated_for(connection, (Cause.UNANSWERED,), since, 50)
    return Dashboard(
        days=days,
        automation=_pooled([day.automation for day in days]),
        spot_check_errors=_pooled([day.spot_check_errors for day in days]),
        unknown=statistics.unknown_watch(connection),
        drafts_unchanged=statistics.drafts_unchanged(connection, since),
        confusion=statistics.confusion(connection, since),
        causes=_causes(opened),
        handled_by_people=_handled_by_people(opened),
        backlog=statistics.backlog(connection, settings.hours_allowed),
        backlog_ages=statistics.backlog_ages(connection),
        model_cost=sum(cost for day in days for cost in day.model_cost.values()),
        refunds=statistics.totals(refund for day in days for refund in day.refunds),
        unanswered=[Question(ticket_id=ticket_id, text=text) for ticket_id, text in unanswered],
    )


def _days(connection: Connection, since: float, length: int) -> list[Day]:
    starts = [since + number * DAY for number in range(length)]
    volume = statistics.volume(connection, starts, DAY)
    errors = statistics.spot_check_errors(connection, since)
    refunds = statistics.refunds(connection, since)
    costs = spending.by_day(connection, since)
    days = []
    for start in starts:
        day, rows = moment(start).date(), [row for row in volume if row.start == start]
        days.append(
            Day(
                day=day,
                volume=_by_status(rows),
                automation=_automation(rows),
                unknown=statistics.unknown_rate(rows),
                spot_check_errors=errors.get(day, NO_CASES),
                model_cost={cost.tier: cost.cost for cost in costs if cost.day == day},
                refunds=refunds.get(day, []),
            )
        )
    return days


def _by_status(rows: Sequence[Volume]) -> Counter[str]:
    return sum((Counter({row.status: row.tickets}) for row in rows), Counter())


def _automation(rows: Sequence[Volume]) -> Rate:
    return Rate(
        count=sum(row.tickets for row in rows if row.status in _DONE and row.reviewed_for == "nothing"),
        total=sum(row.tickets for row in rows if row.status not in _NOT_COUNTED),
    )


def _causes(opened: Sequence[Opened]) -> dict[str, int]:
    """Why tickets went to a person, commonest first."""
    counts = Counter[str]()
    for group in opened:
        if group.kind == "escalation":
            counts[group.cause or "other"] += group.reviews
    return dict(counts.most_common())


def _handled_by_people(opened: Sequence[Opened]) -> list[Handled]:
    """What the desk itself gave to people, commonest first."""
    counts = Counter[tuple[str, str]]()
    for group in opened:
        if group.procedures:
            counts[group.cause or "", group.procedures] += group.reviews
    ranked = sorted(counts, key=lambda key: (-counts[key], key))[:_MOST_HANDLED]
    return [
        Handled(cause=cause or None, about=about, tickets=counts[cause, about]) for cause, about in ranked
    ]


def _pooled(rates: Sequence[Rate]) -> Rate:
    return Rate(count=sum(rate.count for rate in rates), total=sum(rate.total for rate in rates))
