"""The steps that `decide` strings together."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import anyio
from pydantic import ValidationError

from shortrein.core.attempt import Classification, Report
from shortrein.core.evidence import Failed, Found, Result
from shortrein.core.outcome import MAX_SUBTASKS, Plan, Subtask
from shortrein.core.status import Cause
from shortrein.core.verdict import Answer, Ask, Close, Escalate, Propose, Verdict, Withdraw
from shortrein.desk.definition import Case
from shortrein.dialogue.dialogue import Understood
from shortrein.llm.jobs import READ
from shortrein.pipeline.context import Brief, RunContext
from shortrein.pipeline.verifier import validation_error
from shortrein.telemetry.spans import span
from shortrein.tools.broker import OverBudgetError
from shortrein.tools.toolbox import Toolbox
from shortrein.tools.worker import Findings

# The join: structural, with no judgment in it. One failed worker sends the ticket to a person.


async def join(plan: Plan, results: Mapping[str, Result[Any]], work: RunContext) -> Findings | Escalate:
    attempt = work.attempt
    for subtask in plan.subtasks:
        result = results[subtask.worker]
        if isinstance(result, Found):
            attempt.reports.append(
                Report(subtask=subtask, kind="found", value=result.value.model_dump(mode="json"))
            )
        else:
            attempt.reports.append(Report(subtask=subtask, kind=result.kind, reason=result.reason))

    failures = [f"{r.subtask.worker} failed: {r.reason}" for r in attempt.reports if r.kind == "failed"]
    if failures:
        return Escalate(Cause.WORKER_FAILED, " ".join(failures))
    found = {name: result for name, result in results.items() if not isinstance(result, Failed)}
    return Findings(found, work.ticket.received_at.date())


async def identify(work: RunContext, classification: Classification) -> Case | Escalate:
    if work.ticket.attached_to or work.ticket.origin.unverified is None:
        address = work.ticket.attached_to or work.ticket.sender
        found = await anyio.to_thread.run_sync(work.desk.identify, address, abandon_on_cancel=True)
        if isinstance(found, Failed):
            return Escalate(Cause.SOURCE_FAILED, f"The sender could not be looked up: {found.reason}")
        work.attempt.customer = found.value if isinstance(found, Found) else None
    known = work.attempt.customer is not None
    return Case(work.ticket, work.text, classification, known, work.loaded.router)


async def understand(work: RunContext[Brief], case: Case) -> Brief | Verdict:
    toolbox = Toolbox(work.broker, "understand", [type(tool) for tool in work.desk.tools], work.models)
    try:
        brief = await work.desk.understand(case, toolbox)
    except OverBudgetError:
        return Escalate(Cause.BUDGET, "Working out the request took more lookups than the budget allows.")
    if toolbox.gap and not isinstance(brief, Escalate):
        return Escalate(
            Cause.SOURCE_FAILED, f"The request could not be matched to our records: {toolbox.gap.reason}"
        )
    if not isinstance(brief, Verdict):
        _adopt(work, brief)
    return brief


def _adopt(work: RunContext, brief: Any) -> None:
    """Records the reading that the verdict rests on, and its category."""
    found = work.attempt.classification
    if isinstance(brief, Understood):
        work.attempt.reading = brief.reading
    if found is None or found.layer == "reviewer":
        return
    change = {"category": str(work.desk.categorise(brief))} if work.desk.categorise else {}
    if isinstance(brief, Understood) and "model" in (brief.reading.reader, found.layer):
        asked = " and ".join(dict.fromkeys(it.procedure for it in brief.reading.requests)) or "no request"
        by_model = brief.reading.reader == "model"
        reason = f"A model read it as {asked}." if by_model else f"Read as {asked}."
        change |= {"layer": "model" if by_model else "classifier", "reason": reason}
    work.attempt.classification = found.model_copy(update=change)


async def make_plan(work: RunContext[Brief], brief: Brief) -> Plan | Escalate:
    subtasks = tuple(work.desk.plan(brief))
    if strangers := {subtask.worker for subtask in subtasks} - {worker.name for worker in work.desk.workers}:
        return Escalate(
            Cause.INVALID_PLAN,
            f"The plan names a worker that the desk lacks: {', '.join(sorted(strangers))}.",
        )
    try:
        plan = Plan(subtasks=subtasks)
    except ValidationError:
        limit = f"a plan has at most {MAX_SUBTASKS}, each for a different worker"
        return Escalate(Cause.INVALID_PLAN, f"It needs {len(subtasks)} subtasks, and {limit}.")
    work.attempt.plan = plan.subtasks
    return plan


async def gather(work: RunContext, plan: Plan) -> Findings | Escalate:
    workers = {worker.name: worker for worker in work.desk.workers}
    results: dict[str, Result[Any]] = {}

    async def run(subtask: Subtask) -> None:
        with span("worker", worker=subtask.worker):
            task = partial(workers[subtask.worker].run, subtask, work.broker, work.models)
            results[subtask.worker] = await work.run(subtask.worker, task)

    async with anyio.create_task_group() as group:
        for subtask in plan.subtasks:
            group.start_soon(run, subtask)
    return await work.run("join", partial(join, plan, results, work))


async def draft(work: RunContext[Brief], brief: Brief, findings: Findings) -> Verdict:
    if isinstance(brief, Understood) and brief.local:
        return _of_two_readings(work, brief, brief.local, findings)
    return work.desk.draft(brief, findings)


def _of_two_readings(work: RunContext, model: Understood, local: Understood, findings: Findings) -> Verdict:
    """A qualified model prevails. Any other counts only where the local reader would give up."""
    verdict, own, guess = (work.desk.draft(it, findings) for it in (model, local, local.held_to(0)))
    if _actions(verdict) != _actions(guess) and not isinstance(guess, Ask):
        work.attempt.disagreement = (
            f"The readers disagree. The model: {_in_short(verdict)} The local reader: {_in_short(guess)}"
        )
    if not (work.client.is_trusted(READ.name) or isinstance(own, Escalate)):
        _adopt(work, local)
        return own
    if isinstance(verdict, Answer | Close | Withdraw) and isinstance(
        work.desk.draft(local.held_to(local.thresholds.reply), findings), Propose
    ):
        suggestion = verdict.draft if isinstance(verdict, Answer) else None
        return Escalate(Cause.UNSURE, "It may ask for an action.", suggestion)
    return verdict


def _actions(verdict: Verdict) -> set[str]:
    return {it.summary for it in verdict.proposals} if isinstance(verdict, Propose) else set()


def _in_short(verdict: Verdict) -> str:
    if isinstance(verdict, Escalate):
        return verdict.reason
    return " ".join(sorted(_actions(verdict))) or "No action."


async def verify(work: RunContext, verdict: Verdict) -> Verdict:
    if not isinstance(verdict, Answer | Ask | Propose):
        return verdict
    if problem := validation_error(verdict, work.attempt.evidence, work.loaded.replies.max_chars):
        return Escalate(Cause.UNVERIFIED, f"The draft failed its check: {problem}.", verdict.draft)
    return verdict
