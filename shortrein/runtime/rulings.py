"""A person's decision on a review, and what follows from it."""

from typing import assert_never

from sqlalchemy import Connection, update

from shortrein.core.classification import UNKNOWN
from shortrein.core.errors import ConflictError, InputError
from shortrein.core.outcome import Outcome, Status
from shortrein.core.review import Ruling
from shortrein.runtime.service import Service
from shortrein.store import actions, audit, decisions, reviews, tickets
from shortrein.store.schema.tickets import tickets as ticket_table


async def rule(service: Service, review_id: str, ruling: Ruling, by: str) -> Outcome:
    """Raises `ConflictError` unless this is the review's first decision."""
    routes = [category for category in service.loaded.desk.categories if category != UNKNOWN]
    if ruling.decision == "reroute" and ruling.category not in routes:
        raise InputError(f"category must be one of: {', '.join(routes)}.")
    outcome = await service.database.write(_apply, review_id, ruling, by)
    service.work.ring()
    service.progress.ring()
    return outcome


def _apply(connection: Connection, review_id: str, ruling: Ruling, by: str) -> Outcome:
    review = reviews.get(connection, review_id)
    reviews.close(connection, review, ruling, by)
    record = tickets.get(connection, review.ticket_id)
    if ruling.decision in ("approve", "reject") and review.kind != "approval":
        raise ConflictError(f"Review {review.id} proposes no action. Reply to it, reroute it or close it.")

    outcome = record.outcome.model_copy(update={"reply": None, **_change(ruling, by)})
    proposals = record.attempt.proposals if ruling.decision == "approve" else ()
    actions.approve(connection, review, proposals)
    if ruling.decision == "reroute":
        mine = update(ticket_table).where(ticket_table.c.id == review.ticket_id)
        connection.execute(mine.values(rerouted_to=ruling.category))
    decisions.move(connection, record.ticket, outcome, urgent=review.urgent)
    audit.append(
        connection,
        by,
        f"review.{ruling.decision}",
        review=review.id,
        ticket=review.ticket_id,
        proposals=[proposal.fingerprint() for proposal in proposals],
    )
    return outcome


def _change(ruling: Ruling, by: str) -> dict[str, object]:
    nothing = {"actions": (), "citations": ()}
    match ruling.decision:
        case "approve":
            return {"status": Status.ACTING, "reason": f"Approved by {by}."}
        case "reject":
            return {"status": Status.NEEDS_HUMAN, "reason": f"{by} rejected the proposal.", **nothing}
        case "reply":
            return {
                "status": Status.RESOLVED,
                "reason": f"Answered by {by}.",
                "reply": ruling.text,
                **nothing,
            }
        case "close":
            return {"status": Status.RESOLVED, "reason": f"Closed by {by}.", **nothing}
        case "reroute":
            return {
                "status": Status.QUEUED,
                "reason": f"Rerouted by {by}.",
                "category": ruling.category,
                **nothing,
            }
        case _:
            assert_never(ruling.decision)
