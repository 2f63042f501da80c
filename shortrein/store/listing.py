"""Lists of reviews and tickets: filtered, searched and paged, in time that does not grow with the store."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, Select, func, select

from shortrein.core.errors import InputError
from shortrein.core.review import Kind, Review
from shortrein.core.status import Status
from shortrein.core.values import Frozen, Text
from shortrein.store import search as index
from shortrein.store.reviews import AWAKE, OPEN, UNKNOWN_CAUSES
from shortrein.store.schema import follow_ups, reviews, spot_checks, tickets
from shortrein.store.spot_checks import WAITING
from shortrein.store.statements import among, now
from shortrein.store.statistics import WEEK

T = TypeVar("T")
M = TypeVar("M", bound=Frozen)

SEARCH_WINDOW = 8_000
"""Rows that a request tries for a category or a common word. A page that ends there may be empty."""


class Page(Frozen, Generic[T]):
    items: list[T]
    next: str | None = Field(description="Pass it as `after`. Only a null `next` means that no more exist.")


class Listed(Frozen):
    sender: str
    subject: str
    excerpt: str
    category: str | None


class QueuedReview(Review, Listed):
    overdue: bool


class ListedTicket(Listed):
    id: str
    status: Status
    received_at: datetime


class Search(Frozen):
    q: Text = Field("", max_length=200, description="Words, an email address or a ticket's id.")
    category: Text | None = None
    limit: int = Field(100, ge=1, le=500)
    after: Text | None = None


class ReviewSearch(Search):
    kind: Kind | None = None
    owner: Text | None = Field(None, description="A name; empty for reviews that nobody has claimed.")
    overdue: bool = False
    urgent: bool = False
    snoozed: bool = Field(False, description="Those that are snoozed, in place of the others.")
    cause: Text | None = None


class TicketSearch(Search):
    status: Status | None = None
    spot_check: bool = Field(False, description="Only those that wait for a spot check.")
    unplaced: bool = Field(False, description="Only those of the last 7 days that count as unknown.")
    awaiting: bool = Field(False, description="Only those whose actions await something, such as a return.")


_LISTED = (
    tickets.c.sender,
    func.substr(tickets.c.subject, 1, 200).label("subject"),
    func.substr(tickets.c.body, 1, 200).label("excerpt"),
    tickets.c.category,
)
_TICKETS = select(tickets.c.seq, tickets.c.id, tickets.c.status, tickets.c.received_at, *_LISTED)
_EXACT = re.compile(r"t_[0-9a-f]{25}|[^@\s]+@[^@\s]+\.\w+")


def open_reviews(connection: Connection, search: ReviewSearch, hours: Sequence[float]) -> Page[QueuedReview]:
    """Urgent reviews first, then the oldest. `hours` says when an ordinary and an urgent one are overdue."""
    start = _cursor(search.after) if search.after else (True, 0)
    items: list[QueuedReview] = []
    for urgent in [group for group in (True, False) if search.urgent <= group <= start[0]]:
        wanted = _wanted(connection, search, urgent)
        after = start[1] if urgent == start[0] else 0
        group = (OPEN, reviews.c.urgent == urgent, reviews.c.seq > after)
        end = wanted.window_end(connection, select(reviews.c.seq).where(*group).order_by(reviews.c.seq))
        overdue = reviews.c.opened_at < now() - hours[urgent] * 3600
        query = select(reviews, *_LISTED, overdue.label("overdue")).join_from(reviews, tickets)
        query = query.where(
            *group, *wanted.conditions, *[overdue] * search.overdue, *([reviews.c.seq <= end] if end else [])
        )
        room = search.limit - len(items)
        rows = connection.execute(query.order_by(reviews.c.seq).limit(room + 1)).all()
        items += [_as(QueuedReview, row) for row in rows[:room]]
        if len(rows) > room:
            end = rows[room].seq - 1
        if end is not None:
            return Page(items=items, next=f"{urgent:d}-{end}")
    return Page(items=items, next=None)


def recent_tickets(connection: Connection, search: TicketSearch) -> Page[ListedTicket]:
    """Newest first."""
    scope = [tickets.c.seq < _cursor(search.after)[1]] if search.after else []
    if search.status:
        scope.append(tickets.c.status == search.status)
    if search.spot_check:
        scope.append(tickets.c.id.in_(select(spot_checks.c.ticket_id).where(WAITING)))
    if search.unplaced:
        unknown = select(reviews.c.ticket_id).where(
            reviews.c.cause.in_(UNKNOWN_CAUSES), reviews.c.opened_at >= now() - WEEK
        )
        scope += [tickets.c.id.in_(unknown), tickets.c.received_at >= now() - WEEK]
    if search.awaiting:
        scope.append(tickets.c.id.in_(select(follow_ups.c.ticket_id)))
    newest = tickets.c.seq.desc()
    wanted = _matching(search, lambda words: index.matching(connection, words, SEARCH_WINDOW // 2))
    end = wanted.window_end(connection, select(tickets.c.seq).where(*scope).order_by(newest))
    query = _TICKETS.where(*scope, *wanted.conditions, *([tickets.c.seq >= end] if end else []))
    rows = connection.execute(query.order_by(newest).limit(search.limit + 1)).all()
    if len(rows) > search.limit:
        end = rows[search.limit - 1].seq
    return Page(items=[_as(ListedTicket, row) for row in rows[: search.limit]], next=end and f"0-{end}")


def place_of(connection: Connection, review_id: str) -> str | None:
    """The cursor for what comes after this review in the queue."""
    row = connection.execute(select(reviews.c.urgent, reviews.c.seq).where(reviews.c.id == review_id)).first()
    return f"{row.urgent:d}-{row.seq}" if row else None


def from_sender(connection: Connection, sender: str, limit: int) -> list[ListedTicket]:
    theirs = _TICKETS.where(tickets.c.sender == sender).order_by(tickets.c.seq.desc()).limit(limit)
    return [_as(ListedTicket, row) for row in connection.execute(theirs)]


class _Filter(NamedTuple):
    conditions: list[ColumnElement[bool]]
    walks: bool
    """Whether rows must be tried one by one. If not, an index leads to them."""

    def window_end(self, connection: Connection, positions: Select[int]) -> int | None:
        """Where this request stops looking; None if it can look at everything."""
        return connection.scalar(positions.offset(SEARCH_WINDOW - 1).limit(1)) if self.walks else None


def _wanted(connection: Connection, search: ReviewSearch, urgent: bool) -> _Filter:
    wanted, walks = _matching(
        search, lambda words: index.matching_in_queue(connection, words, SEARCH_WINDOW // 4, urgent=urgent)
    )
    if search.q.strip() and not walks:  # start from the few tickets, not from the whole queue
        theirs = connection.execute(select(reviews.c.seq, OPEN).join(tickets).where(*wanted))
        wanted = [among(reviews.c.seq, [seq for seq, is_open in theirs if is_open])]
    if search.snoozed or not search.q.strip():  # a search finds both
        wanted.append(~AWAKE if search.snoozed else AWAKE)
    if search.cause:
        wanted.append(reviews.c.cause == search.cause)
    if search.kind:
        wanted.append(reviews.c.kind == search.kind)
    if search.owner is not None:
        wanted.append(reviews.c.owner == (search.owner or None))
    return _Filter(wanted, walks)


def _matching(search: Search, look_up: Callable[[str], list[int] | None]) -> _Filter:
    wanted = [tickets.c.category == search.category] if search.category else []
    if not (text := search.q.strip().lower()):
        return _Filter(wanted, walks=bool(wanted))
    if _EXACT.fullmatch(text):
        return _Filter([*wanted, (tickets.c.sender if "@" in text else tickets.c.id) == text], walks=False)
    if (few := look_up(text)) is None:
        return _Filter([*wanted, index.matches(text)], walks=True)
    return _Filter([*wanted, among(tickets.c.seq, few)], walks=False)


def _cursor(text: str) -> tuple[bool, int]:
    if found := re.fullmatch(r"([01])-([0-9]{1,18})", text):
        return found[1] == "1", int(found[2])
    raise InputError("after: give the `next` of the page before.")


def _as(model: type[M], row: Any) -> M:
    return model.model_validate({name: getattr(row, name) for name in model.model_fields})
