"""After the local way has reached its verdict: a model may answer an open question, and word the reply."""

from dataclasses import replace

from shortrein.core.verdict import Answer, Ask, Escalate, Verdict
from shortrein.models.jobs import SEARCH
from shortrein.pipeline.assisted.judging import judge
from shortrein.pipeline.assisted.language import looks_foreign
from shortrein.pipeline.assisted.planning import plan_with_model
from shortrein.pipeline.assisted.wording import word
from shortrein.pipeline.stages import opens
from shortrein.pipeline.steps import gather, verify
from shortrein.pipeline.work import Work


async def assist(work: Work, local: Verdict) -> Verdict:
    verdict = await _research(work, local) if isinstance(local, Escalate) and _is_open(work, local) else local
    if not isinstance(verdict, Answer | Ask):
        return verdict
    judged = verdict is not local
    if _wants_wording(work, judged=judged):
        verdict = await work.step(word, verdict)
    if verdict is local and not _model_searched(work):
        return local
    return _release(work, await work.step(verify, verdict))


def _is_open(work: Work, local: Escalate) -> bool:
    assistance = work.desk.assistance
    return assistance is not None and local.cause in assistance.open_questions.get(work.category, ())


async def _research(work: Work, local: Escalate) -> Verdict:
    """A ticket has one plan. If the desk's own has run, the judge gets what that found."""
    if not work.attempt.plan and (plan := await work.step(plan_with_model)):
        findings = await work.step(gather, plan)
        if isinstance(findings, Escalate):
            return replace(local, reason=f"{local.reason} {findings.reason}")
    if not opens(work, lambda: any(not item.internal for item in work.attempt.evidence)):
        return local
    return await work.step(judge) or local


def _wants_wording(work: Work, *, judged: bool) -> bool:
    when = work.loaded.replies.reword
    return when != "never" and (judged or when == "always" or looks_foreign(work.text))


def _model_searched(work: Work) -> bool:
    """A template is only as sound as the search behind it."""
    return any(
        call.job == SEARCH.name and call.result in ("passed", "unchecked")
        for call in work.attempt.model_calls
    )


def _release(work: Work, verdict: Verdict) -> Verdict:
    if isinstance(verdict, Answer | Ask) and work.category not in work.loaded.replies.unreviewed:
        return Escalate("generated", "A model drafted this reply. Read it before it is sent.", verdict.draft)
    return verdict
