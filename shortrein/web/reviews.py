"""/v1/reviews"""

from typing import Annotated

from fastapi import APIRouter, Query

from shortrein.core.outcome import Outcome
from shortrein.core.review import Ruling
from shortrein.runtime.rulings import rule
from shortrein.store import listing
from shortrein.store.listing import Page, QueuedReview, ReviewSearch
from shortrein.web.auth import Reviewer, TheService

router = APIRouter(tags=["reviews"])


@router.get("/reviews")
async def list_reviews(
    _: Reviewer, service: TheService, search: Annotated[ReviewSearch, Query()]
) -> Page[QueuedReview]:
    """Open reviews: sensitive ones first, then the oldest."""
    return await service.database.read(listing.open_reviews, search, service.review.hours_allowed)


@router.post("/reviews/{id}/decision")
async def decide_review(id: str, ruling: Ruling, caller: Reviewer, service: TheService) -> Outcome:
    """A review takes one decision; any later one gets 409."""
    return await rule(service, id, ruling, caller.name, caller.role)
