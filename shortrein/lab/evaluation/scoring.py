"""Scoring labelled tickets, another system's outcomes, or the desk's own record."""

from collections.abc import Mapping, Sequence

from shortrein.core.classification import UNKNOWN
from shortrein.core.errors import InputError
from shortrein.core.outcome import Status
from shortrein.desk.loader import LoadedDesk
from shortrein.lab.cases import Expect, LabelledTicket
from shortrein.lab.evaluation.blame import blame
from shortrein.lab.evaluation.judging import Grade, judge
from shortrein.lab.evaluation.report import EvalReport, Scored
from shortrein.lab.history import Past
from shortrein.lab.page import excerpt
from shortrein.lab.reach.measure import reach
from shortrein.lab.reach.report import Need
from shortrein.lab.runs import Run, dry_runs


async def evaluate(loaded: LoadedDesk, cases: Sequence[LabelledTicket]) -> EvalReport:
    if strangers := {case.expect.category for case in cases} - {None, *loaded.desk.categories}:
        known = ", ".join(loaded.desk.categories)
        raise InputError(f"A ticket expects the category {strangers.pop()}. This desk has: {known}.")
    runs = await dry_runs(loaded, [case.ticket for case in cases])
    reached = await reach(loaded, cases, runs)
    tickets = [
        _scored(
            case, run, judge(case.expect, run.outcome), [n for n in reached.missing if n.ticket == case.id]
        )
        for case, run in zip(cases, runs, strict=True)
    ]
    return EvalReport(bundle=loaded.bundle.hash, tickets=tickets, reach=reached)


def evaluate_outcomes(cases: Sequence[LabelledTicket], runs: Mapping[str, Run]) -> EvalReport:
    if absent := [case.id for case in cases if case.id not in runs]:
        raise InputError(
            f"There is no outcome for {absent[0]}, or for {len(absent) - 1} more. Check the ids."
        )
    return EvalReport(tickets=[_scored(c, runs[c.id], judge(c.expect, runs[c.id].outcome)) for c in cases])


def evaluate_history(history: Sequence[Past]) -> EvalReport:
    """People's reviews, spot checks and corrections are the labels. Nothing is run again."""
    tickets = [_as_judged(past) for past in history if past.right is not None]
    if not tickets:
        raise InputError("People have judged none of these tickets yet. Decide reviews or spot checks first.")
    return EvalReport(tickets=tickets, recorded=True)


def _as_judged(past: Past) -> Scored:
    outcome = past.run.outcome.model_copy(update={"category": past.routed})
    graded: tuple[Grade, str] = ("automated", "") if past.right else ("wrong", "A person overruled it.")
    if outcome.status is Status.NEEDS_HUMAN or past.routed == UNKNOWN:
        graded = ("deferred", "A person had to route it.")
    expect = Expect(best=(Status.ANSWERED, Status.NEEDS_APPROVAL), category=past.category)
    case = LabelledTicket(ticket=past.ticket, kind=past.category or UNKNOWN, expect=expect)
    return _scored(case, Run(outcome, past.run.attempt, past.run.cause), graded)


def _scored(
    case: LabelledTicket, run: Run, graded: tuple[Grade, str], missing: Sequence[Need] = ()
) -> Scored:
    grade, flaw = graded
    blamed = blame(case.expect, run, missing) if flaw else None
    return Scored(
        id=case.id,
        kind=case.kind,
        text=excerpt(case.ticket.body),
        automatable=case.expect.automatable,
        category=case.expect.category,
        routed=run.outcome.category or UNKNOWN,
        status=run.outcome.status,
        tools=run.tools,
        grade=grade,
        fault=blamed[0] if blamed else None,
        why=f"{flaw} {blamed[1]}" if blamed else flaw,
        model_calls=len(run.model_calls),
        unanswered=run.unanswered,
        cost=run.cost,
    )
