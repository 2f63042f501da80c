"""/v1/reviews"""

from typing import Annotated

from fastapi import APIRouter, Query

from shortrein.core.frozen import Frozen
from shortrein.core.outcome import Outcome
from shortrein.core.review import Review, Ruling
from shortrein.runtime.rulings import rule
from shortrein.store import reviews
from shortrein.web.auth import Reviewer, TheService

router = APIRouter(tags=["reviews"])


class ReviewPage(Frozen):
    items: list[Review]
    next: str | None
    """Pass it as `after` for the next page."""


@router.get("/reviews")
async def list_reviews(
    _: Reviewer,
    service: TheService,
    limit: Annotated[int, Query(ge=1, le=500)] = 100,
    after: str | None = None,
) -> ReviewPage:
    """Open reviews: sensitive ones first, then the oldest."""
    found = await service.database.read(reviews.list_open, limit + 1, after)
    return ReviewPage(items=found[:limit], next=found[limit - 1].id if len(found) > limit else None)


@router.post("/reviews/{id}/decision")
async def decide_review(id: str, ruling: Ruling, caller: Reviewer, service: TheService) -> Outcome:
    """A review takes one decision; any later one gets 409."""
    return await rule(service, id, ruling, caller.name)
