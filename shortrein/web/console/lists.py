"""The queue, and the lists of tickets."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Response

from shortrein.core.errors import ConflictError
from shortrein.store import listing, reviews
from shortrein.store.listing import Page, ReviewSearch, TicketSearch
from shortrein.web.console.visit import SignedIn, Visit, go, parsed

router = APIRouter()

PAGE = 50


@router.get("/")
async def queue(visit: SignedIn) -> Response:
    asked = _asked(visit, "q", "kind", "category", "view", "after")
    views: dict[str, dict[str, Any]] = {
        "mine": {"owner": visit.caller.name},
        "unclaimed": {"owner": ""},
        "urgent": {"urgent": True},
        "overdue": {"overdue": True},
    }
    search = parsed(ReviewSearch, {**asked, "view": "", "limit": PAGE})
    search = search.model_copy(update=views.get(asked["view"], {}))
    page = await visit.service.database.read(listing.open_reviews, search, visit.service.review.hours_allowed)
    return await _show(visit, "queue.html", asked, page)


@router.get("/tickets")
async def tickets(visit: SignedIn) -> Response:
    asked = _asked(visit, "q", "status", "category", "after")
    search = parsed(TicketSearch, {**asked, "limit": PAGE})
    return await _show(
        visit, "tickets.html", asked, await visit.service.database.read(listing.recent_tickets, search)
    )


@router.get("/spot-checks")
async def spot_checks(visit: SignedIn) -> Response:
    asked = _asked(visit, "after")
    search = parsed(TicketSearch, {**asked, "spot_check": True, "limit": PAGE})
    page = await visit.service.database.read(listing.recent_tickets, search)
    return await _show(visit, "spot_checks.html", asked, page)


@router.post("/next")
async def take_next(visit: SignedIn) -> Response:
    """Claim the first review that is unclaimed or already this person's, and open it."""
    database, hours, me = visit.service.database, visit.service.review.hours_allowed, visit.caller.name
    pages = [
        await database.read(listing.open_reviews, ReviewSearch(owner=it, limit=20), hours) for it in (me, "")
    ]
    for review in sorted((it for page in pages for it in page.items), key=lambda it: not it.urgent):
        with suppress(ConflictError):
            await database.write(reviews.claim, review.id, me)
            return go(f"/tickets/{review.ticket_id}")
    return go("/")


def _asked(visit: Visit, *names: str) -> dict[str, str]:
    return {name: visit.request.query_params.get(name, "") for name in names}


async def _show(visit: Visit, template: str, asked: dict[str, str], page: Page[Any]) -> Response:
    def link(**changes: str) -> str:
        query = {name: value for name, value in {**asked, "after": "", **changes}.items() if value}
        return f"{visit.request.url.path}?{urlencode(query)}".rstrip("?")

    return await visit.page(template, asked=asked, page=page, link=link, settings=visit.service.review)
