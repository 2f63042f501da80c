"""The outbox: written with the outcome, delivered afterwards, retried until it is."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Literal

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Select,
    and_,
    bindparam,
    delete,
    exists,
    func,
    insert,
    literal,
    or_,
    select,
    update,
)

from shortrein.core.errors import ConflictError, NotFoundError
from shortrein.core.values import new_id, storable
from shortrein.store.database import Database, single_write
from shortrein.store.messages import Change, Payload, Subscriber, parcels_for
from shortrein.store.schema import outbox, tickets
from shortrein.store.statements import moment, now
from shortrein.store.switches import RUNNING
from shortrein.store.tickets import AnyRow

State = Literal["pending", "delivered", "withheld", "failed", "gone", "dismissed"]
"""`gone` is a failure that also stops its channel, until someone retries it. `dismissed` is never sent."""

WORRYING_TRIES = 3

_ADD = insert(outbox).values(state="pending", attempts=0, due_at=now())
_GIVEN_UP = outbox.c.state.in_(["failed", "gone"])
_OVER = _GIVEN_UP | (outbox.c.state == "dismissed")
_PENDING = outbox.c.state == "pending"
_ON_ITS_WAY = _PENDING & outbox.c.sending & (outbox.c.due_at > now())
_IS_REPLY = outbox.c.payload["kind"].as_string() == "reply"
_SHOWN_PER_ENDPOINT = 20


def _follows_another() -> ColumnElement[bool]:
    """Whether an earlier message of its conversation is due on its channel, or is being sent.

    They are counted, since a plain condition would let the planner search the channel's whole backlog.
    """
    earlier, own, related = outbox.alias("earlier"), tickets.alias("own"), tickets.alias("related")
    ahead = func.count().filter(
        earlier.c.seq < outbox.c.seq,
        earlier.c.channel == outbox.c.channel,
        earlier.c.state == "pending",
        earlier.c.sending | (earlier.c.due_at <= now()),
    )
    conversation = own.join(related, related.c.conversation == own.c.conversation)
    theirs = select(ahead).select_from(conversation.join(earlier, earlier.c.ticket_id == related.c.id))
    return theirs.where(own.c.id == outbox.c.ticket_id).correlate(outbox).scalar_subquery() > 0


def _next_of(channel: ColumnElement[str]) -> Select[int]:
    """The next messages are read off the index, however long the backlog is."""
    other = outbox.alias("other")
    stopped = exists().where(other.c.state == "gone", other.c.channel == channel)
    return (
        select(outbox.c.seq)
        .where(outbox.c.state == "pending", outbox.c.channel == channel, outbox.c.due_at <= now())
        .where(~stopped, RUNNING, ~_follows_another())
        .order_by(outbox.c.due_at, outbox.c.seq)
    )


_NEXT = _next_of(bindparam("wanted")).limit(bindparam("limit")).with_for_update(skip_locked=True)
_CHOSEN = _NEXT.cte("chosen").prefix_with("MATERIALIZED", dialect="postgresql")
_CLAIM = (
    update(outbox)
    .where(outbox.c.seq.in_(select(_CHOSEN.c.seq)))
    .values(attempts=outbox.c.attempts + 1, sending=True, due_at=now() + bindparam("seconds"))
    .returning(outbox)
)
_SETTLE = (
    update(outbox)
    .where(outbox.c.key == bindparam("tried"), outbox.c.attempts == bindparam("tries"))
    .values(sending=False, due_at=now() + bindparam("retry_in"))
)
_DELIVERED = _SETTLE.where(outbox.c.state != "failed", outbox.c.state != "gone").values(
    state="delivered", problem=None
)


@dataclass(frozen=True)
class Message:
    key: str
    """The same on every try, so that a receiver can drop a repeat."""
    channel: str
    parcel: Payload
    attempts: int


@dataclass(frozen=True)
class Delivery:
    """A message and how it has fared, for people to read."""

    key: str
    ticket_id: str
    channel: str
    kind: str
    to: str
    text: str
    state: State
    attempts: int
    problem: str | None
    due_at: datetime
    """When it is tried next; or, once it is settled, when it was tried last."""


@dataclass(frozen=True)
class Endpoint:
    """A channel that has failing messages."""

    channel: str
    failing: int
    stopped: bool
    latest: list[Delivery]
    """The one that stopped it comes first."""


def subscribe(database: Database, subscribers: Sequence[Subscriber]) -> None:
    """From now on, every change of outcome written through `database` is announced to these."""
    database.engine.update_execution_options(subscribers=tuple(subscribers))


def enqueue(connection: Connection, changes: Sequence[Change]) -> None:
    """Queue whatever must leave because of these changes, in one statement or none."""
    subscribers = connection.get_execution_options().get("subscribers", ())
    rows = [
        {
            "key": new_id("m"),
            "ticket_id": change.ticket.id,
            "channel": channel,
            "payload": parcel.model_dump(mode="json"),
        }
        for change in changes
        if subscribers or change.ticket.origin.channel
        for channel, parcel in parcels_for(change, subscribers)
    ]
    if rows:
        connection.execute(_ADD, rows)


def due(connection: Connection, channels: Collection[str]) -> list[str]:
    """Those of the channels that have something to send. It takes no lock."""
    firsts = connection.execute(_first_of_each(tuple(channels))).one()
    return [channel for channel, first in zip(channels, firsts, strict=True) if first is not None]


@cache
def _first_of_each(channels: tuple[str, ...]) -> Executable:
    return select(*(_next_of(literal(channel)).limit(1).scalar_subquery() for channel in channels))


@single_write
def claim(connection: Connection, channel: str, limit: int, seconds: float) -> list[Message]:
    """Take the next that are due, no two of one conversation. They fall due again in `seconds`, if we die."""
    rows = connection.execute(_CLAIM, {"wanted": channel, "limit": limit, "seconds": float(seconds)})
    return [Message(row.key, row.channel, Payload.model_validate(row.payload), row.attempts) for row in rows]


def mark_delivered(connection: Connection, messages: Sequence[Message]) -> int:
    """Returns how many had not been taken, erased or bounced since."""
    return connection.execute(_DELIVERED, [_try(it) for it in messages]).rowcount if messages else 0


def settle(connection: Connection, message: Message, state: State, problem: str, retry_in: float = 0) -> bool:
    """Record a try that did not deliver. False if the message has been taken, erased or dismissed since."""
    result = _SETTLE.where(~_OVER).values(state=state, problem=storable(problem))
    return connection.execute(result, _try(message, retry_in)).rowcount == 1


def _try(message: Message, retry_in: float = 0) -> dict[str, object]:
    return {"tried": message.key, "tries": message.attempts, "retry_in": float(retry_in)}


def bounce(connection: Connection, key: str, problem: str) -> str | None:
    """Mark a sent message as failed after all. Returns its ticket's id, the first time only."""
    sent = update(outbox).where(outbox.c.key == key, outbox.c.attempts > 0, ~_OVER)
    failed = sent.values(state="failed", problem=problem).returning(outbox.c.ticket_id)
    ticket_id: str | None = connection.scalar(failed)
    return ticket_id


def failing(connection: Connection, limit: int = 100, channel: str | None = None) -> list[Delivery]:
    """Messages that were given up, or keep failing. Any that stopped a channel, then the newest."""
    query = select(outbox).where(_troubled(WORRYING_TRIES), *[outbox.c.channel == channel] * bool(channel))
    in_order = query.order_by((outbox.c.state == "gone").desc(), outbox.c.seq.desc())
    return [_delivery(row) for row in connection.execute(in_order.limit(limit))]


def count_failing(connection: Connection) -> dict[str, int]:
    """By channel."""
    counts = select(outbox.c.channel, func.count()).where(_troubled(WORRYING_TRIES))
    return dict(connection.execute(counts.group_by(outbox.c.channel).order_by(outbox.c.channel)).all())


def endpoints(connection: Connection) -> list[Endpoint]:
    found = []
    for channel, count in count_failing(connection).items():
        latest = failing(connection, _SHOWN_PER_ENDPOINT, channel)
        found.append(Endpoint(channel, count, any(it.state == "gone" for it in latest), latest))
    return found


def for_ticket(connection: Connection, ticket_id: str) -> list[Delivery]:
    query = select(outbox).where(outbox.c.ticket_id == storable(ticket_id)).order_by(outbox.c.seq)
    return [_delivery(row) for row in connection.execute(query)]


def retry(connection: Connection, key: str) -> None:
    """Try a failing message again now, with a fresh allowance of tries."""
    _change_one(connection, key, _again())


def dismiss(connection: Connection, key: str) -> list[str]:
    """Returns its ticket's id, if it was a reply that the ticket still counts on."""
    return _change_one(connection, key, {"state": "dismissed"})


def retry_all(connection: Connection, channel: str) -> None:
    _change(connection, _of_endpoint(channel), _again())


def dismiss_all(connection: Connection, channel: str) -> list[str]:
    return _change(connection, _of_endpoint(channel), {"state": "dismissed"})


def dismiss_given_up(connection: Connection, ticket_id: str) -> None:
    """A person has written another reply or closed the ticket, so these must never be retried."""
    given_up = _GIVEN_UP | (_PENDING & outbox.c.retried)
    _change(connection, (outbox.c.ticket_id == ticket_id) & _IS_REPLY & given_up, {"state": "dismissed"})


def withdraw(connection: Connection, ticket_id: str) -> bool:
    """Stop the ticket's replies. Whether there was one that had not left yet."""
    unsent = (outbox.c.ticket_id == ticket_id) & _IS_REPLY & _PENDING
    in_time = _change(connection, unsent, {"state": "dismissed"})
    connection.execute(update(outbox).where(unsent).values(state="dismissed"))  # or a failed try is repeated
    return bool(in_time)


def erase(connection: Connection, ticket_ids: Collection[str]) -> None:
    connection.execute(delete(outbox).where(outbox.c.ticket_id.in_(ticket_ids)))


def _again() -> dict[str, object]:
    return {"state": "pending", "attempts": 0, "retried": True, "due_at": now()}


def _of_endpoint(channel: str) -> ColumnElement[bool]:
    return (outbox.c.channel == storable(channel)) & _troubled(WORRYING_TRIES)


def _change_one(connection: Connection, key: str, values: dict[str, object]) -> list[str]:
    this = (outbox.c.key == storable(key)) & _troubled(1)
    found = connection.execute(select(_ON_ITS_WAY).where(this).with_for_update()).first()
    if found is None:
        raise NotFoundError("That message is not failing. It may have been delivered, replaced or dismissed.")
    if found[0]:
        raise ConflictError("That message is being sent at this moment. Wait for the result.")
    return _change(connection, this, values)


def _change(connection: Connection, which: ColumnElement[bool], values: dict[str, object]) -> list[str]:
    """Of messages that nobody is sending. Returns the tickets of the replies that were still to be tried."""
    chosen = which & ~_ON_ITS_WAY
    counted_on = select(outbox.c.ticket_id).where(chosen, _IS_REPLY, _PENDING).with_for_update()
    tickets = list(connection.scalars(counted_on))
    connection.execute(update(outbox).where(chosen).values(values))
    return tickets


def _troubled(tries: int) -> ColumnElement[bool]:
    """One that a person retried stays on the list until it has arrived."""
    struggling = and_(outbox.c.problem.is_not(None), (outbox.c.attempts >= tries) | outbox.c.retried)
    return or_(_GIVEN_UP, _PENDING & struggling)


def _delivery(row: AnyRow) -> Delivery:
    parcel = Payload.model_validate(row.payload)
    text = parcel.outcome.reply if parcel.kind == "reply" else parcel.outcome.reason
    fate = (row.state, row.attempts, row.problem, moment(row.due_at))
    return Delivery(row.key, row.ticket_id, row.channel, parcel.kind, parcel.to, text or "", *fate)
