"""The leased queue.

Each claim raises the ticket's token, and every later write names that token. A runner that stalls past
its lease and then wakes finds the token changed, and can commit nothing.
"""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, and_, case, exists, or_, select, tuple_, update

from shortrein.core.outcome import Status
from shortrein.core.ticket import Ticket
from shortrein.store.clock import now
from shortrein.store.schema.tickets import tickets
from shortrein.store.tickets import ticket_of


class LeaseLostError(Exception):
    """Another runner has the ticket now."""


@dataclass(frozen=True)
class Lease:
    ticket: Ticket
    token: int
    attempts: int
    """Claims since the ticket last made progress, this one included."""
    acting: bool
    """Whether the work is to carry out approved actions, not to decide the ticket."""

    @property
    def key(self) -> tuple[str, int]:
        return self.ticket.id, self.token


_earlier = tickets.alias("earlier")
_waits_its_turn = and_(
    tickets.c.in_reply_to.is_not(None),
    exists().where(
        _earlier.c.conversation == tickets.c.conversation,
        _earlier.c.seq < tickets.c.seq,
        _earlier.c.status.in_([Status.QUEUED, Status.WORKING]),
    ),
)
_QUEUED = and_(tickets.c.status == Status.QUEUED, ~_waits_its_turn)
_APPROVED = and_(tickets.c.status == Status.ACTING, tickets.c.lease_until.is_(None))
_ORPHANED = and_(tickets.c.status.in_([Status.WORKING, Status.ACTING]), tickets.c.lease_until < now())


def claim(connection: Connection, limit: int, seconds: float) -> list[Lease]:
    """Lease approved actions first, then the oldest queued tickets."""
    leases = _claim(connection, _APPROVED, limit, seconds)
    if len(leases) < limit:
        leases += _claim(connection, _QUEUED, limit - len(leases), seconds)
    return leases


def claim_orphan(connection: Connection, seconds: float) -> Lease | None:
    """Lease one ticket whose runner died. Run it alone, so that a second death is surely its fault."""
    return next(iter(_claim(connection, _ORPHANED, 1, seconds)), None)


def claim_ticket(connection: Connection, ticket_id: str, seconds: float) -> Lease | None:
    """Lease this ticket, if it has work waiting that no live runner holds."""
    wanted = and_(tickets.c.id == ticket_id, or_(_QUEUED, _APPROVED, _ORPHANED))
    return next(iter(_claim(connection, wanted, 1, seconds)), None)


def waiting(connection: Connection) -> tuple[bool, bool]:
    """Whether there are tickets ready to claim, and whether there are orphans. It takes no lock."""
    ready = or_(exists().where(_QUEUED), exists().where(_APPROVED))
    row = connection.execute(select(ready, exists().where(_ORPHANED))).one()
    return bool(row[0]), bool(row[1])


def renew(connection: Connection, leases: Collection[Lease], seconds: float) -> None:
    connection.execute(update(tickets).where(_held(leases)).values(lease_until=now() + seconds))


def release(connection: Connection, leases: Collection[Lease]) -> None:
    """Give tickets back unharmed, as a runner does when it is told to stop."""
    status = case((tickets.c.status == Status.WORKING, Status.QUEUED.value), else_=tickets.c.status)
    back = {"status": status, "lease_until": None, "attempts": tickets.c.attempts - 1}
    connection.execute(update(tickets).where(_held(leases)).values(back))


def fence(connection: Connection, lease: Lease) -> None:
    """Hold the ticket for the rest of this transaction, or raise `LeaseLostError`."""
    if not fence_all(connection, [lease]):
        raise LeaseLostError(lease.ticket.id)


def fence_all(connection: Connection, leases: Collection[Lease]) -> set[tuple[str, int]]:
    """The keys of the leases that are still good. Their tickets are held for the rest of this transaction."""
    good = select(tickets.c.id, tickets.c.token).where(_held(leases)).order_by(tickets.c.id)
    return {(row.id, row.token) for row in connection.execute(good.with_for_update())}


def _held(leases: Collection[Lease]) -> ColumnElement[bool]:
    pairs = [(lease.ticket.id, lease.token) for lease in leases]
    return and_(
        tickets.c.id.in_([ticket_id for ticket_id, _ in pairs]),
        tuple_(tickets.c.id, tickets.c.token).in_(pairs),
        tickets.c.lease_until.is_not(None),
    )


def _claim(connection: Connection, wanted: ColumnElement[bool], limit: int, seconds: float) -> list[Lease]:
    oldest = select(tickets.c.seq).where(wanted).order_by(tickets.c.seq).limit(limit)
    chosen = connection.scalars(oldest.with_for_update(skip_locked=True, of=tickets)).all()
    if not chosen:
        return []
    leased = {
        "status": case((tickets.c.status == Status.QUEUED, Status.WORKING.value), else_=tickets.c.status),
        "token": tickets.c.token + 1,
        "attempts": tickets.c.attempts + 1,
        "lease_until": now() + seconds,
    }
    rows = connection.execute(
        update(tickets).where(tickets.c.seq.in_(chosen)).values(leased).returning(tickets)
    )
    return [
        Lease(ticket_of(connection, row), row.token, row.attempts, acting=row.status == Status.ACTING)
        for row in sorted(rows, key=lambda row: row.seq)
    ]
