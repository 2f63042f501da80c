"""Whether people found the desk's own decision right, from all the places where they can say so."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from shortrein.store.schema.oversight import corrections, spot_checks
from shortrein.store.schema.reviews import reviews

_RULINGS = {"approve": True, "edit": False, "reject": False, "reroute": False}


def judgements(connection: Connection, ticket_ids: Collection[str]) -> dict[str, bool]:
    """Tickets that nobody has judged are left out. One objection outweighs any approval."""

    ruled = select(reviews.c.ticket_id, reviews.c.decision).where(
        reviews.c.ticket_id.in_(ticket_ids), reviews.c.decision.in_(_RULINGS)
    )
    checked = select(spot_checks.c.ticket_id, spot_checks.c.verdict).where(
        spot_checks.c.ticket_id.in_(ticket_ids), spot_checks.c.verdict.in_(["right", "wrong"])
    )
    relabelled = select(corrections.c.ticket_id).where(
        corrections.c.ticket_id.in_(ticket_ids), corrections.c.predicted != corrections.c.category
    )
    said = [
        *((ticket_id, _RULINGS[decision]) for ticket_id, decision in connection.execute(ruled)),
        *((ticket_id, verdict == "right") for ticket_id, verdict in connection.execute(checked)),
        *((ticket_id, False) for ticket_id in connection.scalars(relabelled)),
    ]
    return dict(sorted(said, key=lambda judgement: not judgement[1]))
