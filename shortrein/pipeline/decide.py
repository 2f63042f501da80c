"""The pipeline. Any step may end the ticket; nothing reaches a customer without passing `verify`."""

from shortrein.core.verdict import Escalate, Verdict
from shortrein.pipeline.assisted.assist import assist
from shortrein.pipeline.classifying import classify
from shortrein.pipeline.steps import draft, gather, identify, make_plan, understand, verify
from shortrein.pipeline.work import Work


async def decide(work: Work) -> Verdict:
    classification = await work.step(classify)
    if isinstance(classification, Verdict):
        return classification

    case = await work.step(identify, classification)
    if isinstance(case, Escalate):
        return case

    brief = await work.step(understand, case)
    verdict = await (work.step(verify, brief) if isinstance(brief, Verdict) else fulfil(work, brief))
    return await assist(work, verdict) if work.models else verdict


async def fulfil(work: Work, brief: object) -> Verdict:
    """From a brief to a verified verdict. An approved action comes here again, to be rechecked."""
    plan = await work.step(make_plan, brief)
    if isinstance(plan, Escalate):
        return plan

    findings = await work.step(gather, plan)
    if isinstance(findings, Escalate):
        return findings

    verdict = await work.step(draft, brief, findings)
    return await work.step(verify, verdict)
