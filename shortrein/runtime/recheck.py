"""Working actions out again, from fresh evidence, by the same code that proposed them."""

from collections.abc import Sequence

import anyio
from pydantic import ValidationError

from shortrein.core.action import ActionData, Proposal
from shortrein.core.attempt import Attempt
from shortrein.core.errors import InputError
from shortrein.core.journal import NoJournal
from shortrein.core.outcome import Status
from shortrein.core.validation import explain
from shortrein.core.verdict import Answer, Ask, Escalate, Propose, Verdict
from shortrein.pipeline.decide import fulfil
from shortrein.pipeline.verifier import whole_reply
from shortrein.pipeline.work import Work
from shortrein.runtime.service import Service
from shortrein.store import tickets
from shortrein.store.tickets import Record
from shortrein.telemetry.logs import log_failure


async def objection_to(service: Service, record: Record, approved: Proposal) -> str | None:
    """Why an approval no longer holds; None if the same proposal would be made now."""
    _, verdict = await _rework(service, record, [approved.action])
    match verdict:
        case Propose((fresh,)) if fresh.fingerprint() == approved.fingerprint():
            return None
        case Propose():
            return "The terms changed after approval."
    return f"It did not pass the recheck. {_why_not(verdict)}"


async def propose_instead(service: Service, ticket_id: str, wanted: Sequence[ActionData]) -> Attempt:
    """The ticket's attempt with these actions proposed. Raises `InputError` unless the desk allows all."""
    record = await service.database.read(tickets.get, ticket_id)
    if record.attempt.customer is None:
        raise InputError("The sender is not a known customer, so no action can be proposed.")
    fresh, verdict = await _rework(service, record, wanted)
    if not isinstance(verdict, Propose) or len(verdict.proposals) < len(wanted):
        raise InputError(f"That cannot be proposed. {_why_not(verdict)}")
    before = record.attempt
    answer = before.draft if before.proposals else None
    evidence = list(dict.fromkeys([*fresh.evidence, *(before.evidence if answer else ())]))
    change = {"plan": fresh.plan, "reports": fresh.reports, "calls": fresh.calls, "evidence": evidence}
    return before.model_copy(update={**change, "proposals": verdict.proposals, "draft": answer})


def offered(attempt: Attempt, why: str) -> dict[str, object]:
    """The change to an outcome that puts this attempt's proposals up for approval."""
    return {
        "status": Status.NEEDS_APPROVAL,
        "reason": " ".join([why, *(proposal.summary for proposal in attempt.proposals)]),
        "plan": attempt.plan,
        "actions": tuple(proposal.action for proposal in attempt.proposals),
        "citations": whole_reply(Propose(attempt.proposals, attempt.draft)).citations,
    }


async def _rework(service: Service, record: Record, wanted: Sequence[ActionData]) -> tuple[Attempt, Verdict]:
    work = Work(service.loaded, record.ticket, NoJournal())
    work.attempt.classification = record.attempt.classification
    work.attempt.customer = record.attempt.customer
    if work.desk.restate is None:
        return work.attempt, Escalate("error", "This desk has no actions.")
    try:
        with anyio.fail_after(service.settings.deadline_seconds):
            return work.attempt, await fulfil(work, work.desk.restate(wanted))
    except TimeoutError:
        return work.attempt, Escalate("deadline", "Working it out took too long.")
    except ValidationError as error:
        return work.attempt, Escalate("error", f"{explain(error.errors())}.")
    except Exception as error:
        log_failure(f"The recheck of {record.ticket.id} failed", error)
        return work.attempt, Escalate("error", f"Working it out raised {type(error).__name__}.")


def _why_not(verdict: Verdict) -> str:
    match verdict:
        case Answer(draft) | Ask(draft) | Propose(draft=draft) if draft:
            return f"The desk now says: “{draft.text}”"
        case Escalate(reason=reason):
            return reason
    return "The desk does not propose it."
