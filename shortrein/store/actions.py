"""Approved actions on their way to the company's systems.

An action is `approved`, then `sent` (committed before the receiver is called), then `done`, `refused` or
`uncertain`. One that is never sent is `dropped`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, delete, insert, select, update

from shortrein.core.action import Proposal
from shortrein.core.errors import ConflictError
from shortrein.core.evidence import Evidence
from shortrein.core.review import Review
from shortrein.store import audit
from shortrein.store.clock import now
from shortrein.store.queue import Lease, fence
from shortrein.store.schema.reviews import actions, claims, reviews
from shortrein.store.statements import insert_new

State = Literal["approved", "sent", "done", "refused", "uncertain", "dropped"]


@dataclass(frozen=True)
class Approved:
    key: str
    """The idempotency key: the same on every try."""
    proposal: Proposal
    state: State
    receipt: Evidence | None


def approve(connection: Connection, review: Review, proposals: Sequence[Proposal]) -> None:
    for position, proposal in enumerate(proposals):
        row = {
            "key": f"{review.id}-{position}",
            "ticket_id": review.ticket_id,
            "review_id": review.id,
            "position": position,
            "proposal": proposal.model_dump(mode="json"),
            "state": "approved",
        }
        connection.execute(insert(actions).values(updated_at=now()), row)


def latest(connection: Connection, ticket_id: str) -> list[Approved]:
    """The actions of this ticket's most recent approval, in order."""
    approvals = select(reviews.c.id).where(reviews.c.ticket_id == ticket_id, reviews.c.decision == "approve")
    review_id = approvals.order_by(reviews.c.seq.desc()).limit(1).scalar_subquery()
    mine = select(actions).where(actions.c.ticket_id == ticket_id, actions.c.review_id == review_id)
    return [
        Approved(
            row.key, Proposal(**row.proposal), row.state, Evidence(**row.receipt) if row.receipt else None
        )
        for row in connection.execute(mine.order_by(actions.c.position))
    ]


def begin(connection: Connection, lease: Lease, action: Approved) -> None:
    """Take the action's claims and mark it sent. A unique constraint, not a read, refuses a second refund."""
    fence(connection, lease)
    for claim in sorted(action.proposal.claims):
        taken = insert_new(connection, claims).returning(claims.c.claim)
        if connection.scalar(taken, {"claim": claim, "action_key": action.key}) is None:
            raise ConflictError(f"another approved action has already used {claim}")
    _set(connection, action, "sent")


def finish(
    connection: Connection, lease: Lease, action: Approved, state: State, receipt: Evidence | None
) -> None:
    """Record how it went. An action that certainly did not happen gives its claims back."""
    fence(connection, lease)
    if state in ("refused", "dropped"):
        connection.execute(delete(claims).where(claims.c.action_key == action.key))
    _set(connection, action, state, receipt)


def _set(connection: Connection, action: Approved, state: State, receipt: Evidence | None = None) -> None:
    values = {"state": state, "receipt": receipt.model_dump(mode="json") if receipt else None}
    connection.execute(update(actions).where(actions.c.key == action.key).values(updated_at=now()), values)
    audit.append(connection, "shortrein", f"action.{state}", action=action.key)
