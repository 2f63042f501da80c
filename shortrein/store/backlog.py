"""What is waiting for a runner. Nothing here takes a lock."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, and_, bindparam, func, select

from shortrein.core.outcome import Status
from shortrein.store.clock import now
from shortrein.store.holds import FREE_TO_ACT
from shortrein.store.schema.tickets import tickets


def _is(status: Status) -> ColumnElement[bool]:
    """A range, where equality would let the planner walk every decided ticket by the primary key."""
    return tickets.c.status.between(status.value, status.value)


def oldest(wanted: ColumnElement[bool]) -> Select[int]:
    return select(tickets.c.seq).where(wanted).order_by(tickets.c.status, tickets.c.seq)


_earlier = tickets.alias("earlier")
_waits_its_turn = and_(
    tickets.c.in_reply_to.is_not(None),
    select(_earlier.c.seq)
    .where(
        _earlier.c.conversation == tickets.c.conversation,
        _earlier.c.seq < tickets.c.seq,
        (_earlier.c.status == Status.QUEUED.value) | (_earlier.c.status == Status.WORKING.value),
    )
    .limit(1)
    .correlate(tickets)
    .scalar_subquery()
    .is_not(None),
)
QUEUED = _is(Status.QUEUED) & ~_waits_its_turn
APPROVED = _is(Status.ACTING) & tickets.c.lease_until.is_(None) & FREE_TO_ACT
ORPHANED = (_is(Status.WORKING) | _is(Status.ACTING)) & (tickets.c.lease_until < now())
"""Its runner died or stalled."""
SUSPECT = tickets.c.attempts + 1 == bindparam("max_attempts")
"""Its next try is its last, and is run alone, so that one more death is surely its own fault."""


class Waiting(NamedTuple):
    queued: bool
    approved: bool
    orphans: bool
    suspects: bool


_KINDS = (QUEUED, APPROVED, ORPHANED & ~SUSPECT, ORPHANED & SUSPECT)
_WAITING = select(*(oldest(kind).limit(1).scalar_subquery() for kind in _KINDS))
_SOME_QUEUED = oldest(_is(Status.QUEUED)).limit(bindparam("limit")).subquery()
_DEPTH = select(func.count()).select_from(_SOME_QUEUED)


def waiting(connection: Connection, max_attempts: int) -> Waiting:
    row = connection.execute(_WAITING, {"max_attempts": max_attempts}).one()
    return Waiting(*(seq is not None for seq in row))


def depth(connection: Connection, limit: int) -> int:
    """How many tickets are queued, counting no further than `limit`."""
    count: int = connection.execute(_DEPTH, {"limit": limit}).scalar_one()
    return count


def unclaimed(connection: Connection, limit: int) -> list[str]:
    """The ids of the tickets that a runner would claim next."""
    ids: list[str] = []
    for kind in (ORPHANED, APPROVED, QUEUED):
        ids += connection.scalars(oldest(kind).with_only_columns(tickets.c.id).limit(limit))
    return ids[:limit]
