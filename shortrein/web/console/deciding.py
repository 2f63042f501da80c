"""One ticket's screen, and the decisions made on it."""

from collections.abc import Awaitable
from typing import Any

from fastapi import APIRouter, Response

from shortrein.core.attempt import Attempt
from shortrein.core.errors import InputError, ShortreinError
from shortrein.core.review import Check, Review, Ruling
from shortrein.core.text import Text
from shortrein.core.verdict import Propose
from shortrein.pipeline.verifier import whole_reply
from shortrein.runtime.controls import check_outcome
from shortrein.runtime.dossier import dossier
from shortrein.runtime.labels import intents_of
from shortrein.runtime.rulings import refund_limit, rule
from shortrein.store import listing, reviews, statistics, switches, tickets
from shortrein.store.listing import TicketSearch
from shortrein.web import deliveries
from shortrein.web.console.editing import edited_actions, editors
from shortrein.web.console.visit import SignedIn, Visit, go, parsed
from shortrein.web.problems import status_of
from shortrein.web.reviews import refuse_ticket_id

router = APIRouter()

WAIT_SECONDS = 2


@router.get("/tickets/{id}")
async def ticket_page(id: Text, visit: SignedIn) -> Response:
    return await _screen(visit, id)


@router.get("/reviews/{id}")
async def review_page(id: Text, visit: SignedIn) -> Response:
    return go(f"/tickets/{(await visit.service.database.read(reviews.get, id)).ticket_id}")


@router.post("/reviews/{id}")
async def decide(id: Text, visit: SignedIn) -> Response:
    refuse_ticket_id(id)
    review = await visit.service.database.read(reviews.get, id)
    return await _then_show(visit, review.ticket_id, _decide(visit, review))


@router.post("/reviews/{id}/claim")
async def claim(id: Text, visit: SignedIn) -> Response:
    database, me = visit.service.database, visit.caller.name
    review = await database.read(reviews.get, id)
    if "release" in visit.form:
        return await _then_show(visit, review.ticket_id, database.write(reviews.release, id, me))
    claiming = database.write(reviews.claim, id, me, take_over="take_over" in visit.form)
    return await _then_show(visit, review.ticket_id, claiming)


@router.post("/tickets/{id}/spot-check")
async def spot_check(id: Text, visit: SignedIn) -> Response:
    check = parsed(Check, visit.form)
    await check_outcome(visit.service, id, check, visit.caller.name)
    if check.verdict == "wrong":
        return go(f"/tickets/{id}")
    waiting = await visit.service.database.read(
        listing.recent_tickets, TicketSearch(spot_check=True, limit=1)
    )
    return go(f"/tickets/{waiting.items[0].id}" if waiting.items else "/spot-checks")


@router.get("/tickets/{id}/original")
async def original(id: Text, visit: SignedIn) -> Response:
    return await deliveries.get_original(id, visit.caller, visit.service)


@router.get("/tickets/{id}/attachments/{number}")
async def attachment(id: Text, number: int, visit: SignedIn) -> Response:
    return await deliveries.get_attachment(id, number, visit.caller, visit.service)


async def _decide(visit: Visit, review: Review) -> None:
    service = visit.service
    if review.decision:
        raise reviews.refusal(review)
    attempt = (await service.database.read(tickets.get, review.ticket_id)).attempt
    await rule(service, review.id, _ruling(visit.form, review, attempt), visit.caller.name, visit.caller.role)
    if not await service.database.read(switches.paused):
        await service.settled([review.ticket_id], WAIT_SECONDS)


def _ruling(form: dict[str, str], review: Review, attempt: Attempt) -> Ruling:
    fields: dict[str, Any] = {
        name: form.get(name, "").strip() for name in ("decision", "text", "intent", "note")
    }
    if fields["decision"] == "edit":
        fields["actions"] = edited_actions(attempt.proposals, form)
    if fields["decision"] == "approve" and len(attempt.proposals) > 1:
        fields["only"] = [at for at in range(len(attempt.proposals)) if f"only{at}" in form]
        if not fields["only"]:
            raise InputError("Tick at least one action, or reject the proposal.")
    if review.kind == "draft" and attempt.draft and fields["text"] == attempt.draft.text.strip():
        fields |= {"decision": "approve", "text": ""}
    return parsed(Ruling, fields)


async def _then_show(visit: Visit, ticket_id: str, change: Awaitable[object]) -> Response:
    """If the change is refused, the screen comes back with the reason, and with what was typed."""
    try:
        await change
    except ShortreinError as error:
        return await _screen(visit, ticket_id, status_of(error), str(error))
    return go(f"/tickets/{ticket_id}")


async def _screen(visit: Visit, ticket_id: str, status: int = 200, problem: str | None = None) -> Response:
    found = await visit.service.database.read(dossier, ticket_id)
    proposals = found.attempt.proposals
    reply = whole_reply(Propose(proposals, found.attempt.draft))
    return await visit.page(
        "ticket.html",
        status,
        **dict(found),
        review=found.open_review,
        problem=problem,
        typed=visit.form,
        reply=reply,
        editors=editors(proposals),
        refunds=statistics.totals(proposal.refund for proposal in proposals if proposal.refund),
        limit=refund_limit(visit.service, visit.caller.role),
        intents=intents_of(visit.service.loaded.desk),
    )
