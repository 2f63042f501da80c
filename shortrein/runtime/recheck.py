"""Working an action out again, from fresh evidence, by the same code that proposed it."""

from collections.abc import Sequence

from shortrein.core.action import ActionData, Proposal
from shortrein.core.journal import NoJournal
from shortrein.core.verdict import Answer, Ask, Escalate, Propose, Verdict
from shortrein.pipeline.decide import fulfil
from shortrein.pipeline.work import Work
from shortrein.runtime.service import Service
from shortrein.store.tickets import Record
from shortrein.telemetry.logs import log_failure


async def rework(service: Service, record: Record, wanted: Sequence[ActionData]) -> tuple[Work, Verdict]:
    work = Work(service.loaded, record.ticket, NoJournal())
    work.attempt.classification, work.attempt.customer = (
        record.attempt.classification,
        record.attempt.customer,
    )
    if work.desk.restate is None:
        return work, Escalate("error", "This desk has no actions.")
    try:
        return work, await fulfil(work, work.desk.restate(wanted))
    except Exception as error:
        log_failure(f"The recheck of {record.ticket.id} failed", error)
        return work, Escalate("error", f"The recheck raised {type(error).__name__}.")


async def objection_to(service: Service, record: Record, approved: Proposal) -> str | None:
    """Why an approval no longer holds; None if the same proposal would be made now."""
    _, verdict = await rework(service, record, [approved.action])
    match verdict:
        case Propose((fresh,)) if fresh.fingerprint() == approved.fingerprint():
            return None
        case Propose(proposals):
            return f"the terms changed after approval. They are now: {' '.join(p.summary for p in proposals)}"
        case Answer(draft) | Ask(draft):
            return f"things changed after approval. {draft.text}"
        case Escalate(reason=reason):
            return reason
    return "the desk no longer proposes it."
