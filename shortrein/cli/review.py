"""shortrein review"""

from pathlib import Path

import anyio
from cyclopts import App
from pydantic import ValidationError

from shortrein.cli import output
from shortrein.cli.options import AsJson, DeskFolder
from shortrein.cli.person import terminal_user
from shortrein.core.errors import InputError
from shortrein.core.outcome import Outcome, Status
from shortrein.core.review import Ruling
from shortrein.core.validation import explain
from shortrein.desk.config import Config
from shortrein.runtime.courier import deliver_due
from shortrein.runtime.rulings import rule
from shortrein.runtime.runner import Runner
from shortrein.runtime.service import Service
from shortrein.store import reviews, tickets
from shortrein.store.database import Database

app = App(name="review", help="Work the review queue. Name a review by its id or by its ticket's.")


@app.command(name="list")
def list_open(*, limit: int = 100, desk: DeskFolder = None, json: AsJson = False) -> None:
    """List open reviews: sensitive ones first, then the oldest."""
    with Database.open(Config.find(desk).database_url).reading() as connection:
        found = reviews.list_open(connection, max(limit, 0))
    for review in found:
        if json:
            output.print_json(review.model_dump(mode="json"))
        else:
            output.show(f"{review.id}  {'urgent' if review.urgent else review.kind}", "bold")
            output.show(review.reason, indent=2)
    if not found:
        output.notice("No reviews are open.")


@app.command
def show(review_id: str, /, *, desk: DeskFolder = None, json: AsJson = False) -> None:
    """Show a review, with all that was found for its ticket."""
    with Database.open(Config.find(desk).database_url).reading() as connection:
        review = reviews.get(connection, review_id)
        record = tickets.get(connection, review.ticket_id)
    ticket, attempt = record.ticket, record.attempt
    if json:
        parts = {"review": review, "ticket": ticket, "outcome": record.outcome, "attempt": attempt}
        return output.print_json({name: part.model_dump(mode="json") for name, part in parts.items()})
    sections = {
        f"From {ticket.sender}": [ticket.subject, ticket.body],
        "Why it is here": [review.reason],
        "Workers": [f"{report.subtask.worker}: {report.kind} {report.reason}" for report in attempt.reports],
        "Workings": [line for proposal in attempt.proposals for line in proposal.workings],
        "Reply once done": [proposal.confirmation.text for proposal in attempt.proposals],
        "Draft": [attempt.draft.text] if attempt.draft else [],
        "Evidence": [f"{item.source}: {item.text}" for item in attempt.evidence],
    }
    for title, lines in sections.items():
        if lines:
            output.show(title, "bold")
            output.show("\n".join(filter(None, lines)), indent=2)
    return None


@app.command
def approve(review_id: str, /, *, desk: DeskFolder = None, json: AsJson = False) -> int:
    """Approve the proposed actions, and carry them out."""
    return int(_decide(review_id, desk, json, decision="approve").status is not Status.RESOLVED)


@app.command
def reject(
    review_id: str, /, *, note: str | None = None, desk: DeskFolder = None, json: AsJson = False
) -> None:
    """Reject the proposed actions. The ticket then waits for a reply."""
    _decide(review_id, desk, json, decision="reject", note=note)


@app.command
def reply(review_id: str, /, text: str, *, desk: DeskFolder = None, json: AsJson = False) -> None:
    """Answer the customer in your own words, and resolve the ticket."""
    _decide(review_id, desk, json, decision="reply", text=text)


def _decide(review_id: str, desk: Path | None, json: bool, **fields: str | None) -> Outcome:
    try:
        ruling = Ruling.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{explain(error.errors())}.") from None
    outcome = anyio.run(_see_through, Service.open(Config.find(desk)), review_id, ruling)
    output.print_json(outcome.model_dump(mode="json")) if json else output.show_outcome(outcome)
    return outcome


async def _see_through(service: Service, review_id: str, ruling: Ruling) -> Outcome:
    outcome = await rule(service, review_id, ruling, terminal_user())
    await Runner(service).run_one(outcome.id)
    await deliver_due(service)
    return (await service.settled([outcome.id], 60))[0]
