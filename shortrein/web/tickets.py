"""/v1/tickets"""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from shortrein.core.errors import NotFoundError
from shortrein.core.outcome import Outcome
from shortrein.core.ticket import Origin, Submission
from shortrein.store import tickets
from shortrein.store.keys import Caller
from shortrein.web.auth import AnyCaller, TheService

router = APIRouter(tags=["tickets"])

MAX_WAIT_SECONDS = 120


def source_of(caller: Caller) -> str:
    return f"key:{caller.name}"


@router.post("/tickets", status_code=202, responses={200: {"model": Outcome, "description": "A repeat"}})
async def submit_ticket(
    submission: Submission, caller: AnyCaller, service: TheService, response: Response
) -> Outcome:
    """Answers once the ticket is durable. An `external_id` names one ticket for each key name."""
    accepted = await service.submit(submission, Origin(source=source_of(caller)))
    response.status_code = 200 if accepted.repeat else 202
    response.headers["Location"] = f"/v1/tickets/{accepted.outcome.id}"
    return accepted.outcome


@router.get("/tickets/{id}")
async def get_ticket(
    id: str,
    caller: AnyCaller,
    service: TheService,
    wait: Annotated[float, Query(ge=0, allow_inf_nan=False)] = 0,
) -> Outcome:
    """`wait` holds the request, for two minutes at most, while the ticket is queued, working or acting."""
    record = await service.database.read(tickets.get, id)
    if caller.role == "submitter" and record.ticket.origin.source != source_of(caller):
        raise NotFoundError(f"There is no ticket {id!r}.")
    if wait and record.outcome.status.in_motion:
        return (await service.settled([id], min(wait, MAX_WAIT_SECONDS)))[0]
    return record.outcome
