"""Which part is at fault for a failure: the earliest that went wrong."""

from collections.abc import Iterator, Sequence
from typing import Literal, get_args

from shortrein.core.attempt import Attempt
from shortrein.core.outcome import Status
from shortrein.lab.cases import Expect
from shortrein.lab.evaluation.judging import absent_groups
from shortrein.lab.reach.dynamic import EXPLANATIONS, holds
from shortrein.lab.reach.fields import leaves
from shortrein.lab.reach.report import Need
from shortrein.lab.runs import Run

Fault = Literal["routing", "evidence", "worker", "wording"]
FAULTS: tuple[Fault, ...] = get_args(Fault)

Blame = tuple[Fault, str]

_BY_OBSTACLE: dict[str, Fault] = {"not_asked": "routing", "unread_page": "worker"}
_BY_CAUSE: dict[str | None, Fault] = {
    "no_answer": "evidence",
    "unverified": "wording",
    "generated": "wording",
}


def blame(expect: Expect, run: Run, missing: Sequence[Need]) -> Blame | None:
    """`missing` are the ticket's facts that were not obtained. None if there is no record to tell from."""
    if expect.category not in (None, run.outcome.category):
        return "routing", f"It went to {run.outcome.category}, not {expect.category}."
    if run.attempt is None:
        return None
    suspects = (_breakdowns, _planning, _evidence, _workers, _wording)
    return next(found for suspect in suspects for found in suspect(expect, run, run.attempt, missing))


def _breakdowns(expect: Expect, run: Run, attempt: Attempt, missing: Sequence[Need]) -> Iterator[Blame]:
    for call in attempt.calls:
        if call.kind == "failed":
            yield "evidence", f"{call.tool} failed: {call.reason}"
    if run.cause == "source_failed":
        yield "evidence", run.outcome.reason
    for report in attempt.reports:
        if report.kind == "failed":
            yield "worker", f"{report.subtask.worker} failed: {report.reason}"


def _planning(expect: Expect, run: Run, attempt: Attempt, missing: Sequence[Need]) -> Iterator[Blame]:
    if not attempt.plan:
        yield "routing", f"It ended before it had a plan. {run.outcome.reason}"
    if set(expect.best) <= {Status.NEEDS_HUMAN, Status.IGNORED} and not expect.facts:
        yield "routing", "It should never have reached a plan."
    if uncalled := [tool for tool in expect.tools if tool not in run.tools]:
        yield "routing", f"The plan never called {uncalled[0]}."


def _evidence(expect: Expect, run: Run, attempt: Attempt, missing: Sequence[Need]) -> Iterator[Blame]:
    for need in missing:
        if need.obstacle:
            yield _BY_OBSTACLE.get(need.obstacle, "evidence"), f"{need.fact}: {EXPLANATIONS[need.obstacle]}"
    if not expect.facts and run.outcome.status is Status.ANSWERED:
        for group in absent_groups(expect, " ".join(item.text for item in attempt.evidence)):
            yield "evidence", f"No evidence that was gathered holds {group[0]!r}."


def _workers(expect: Expect, run: Run, attempt: Attempt, missing: Sequence[Need]) -> Iterator[Blame]:
    reported = [text for report in attempt.reports for _, text in leaves(report.value)]
    if run.outcome.status is Status.NEEDS_APPROVAL:
        yield "worker", "The evidence was there, and the wrong action was worked out from it."
    for fact in expect.facts:
        if fact.value and not any(holds(text, fact.value) for text in reported):
            yield "worker", f"A tool returned {fact}, and no worker passed it on."
    if run.outcome.status is not Status.ANSWERED:
        yield _BY_CAUSE.get(run.cause, "worker"), run.outcome.reason
    if Status.ANSWERED not in expect.best:
        yield "worker", "The evidence was there, and it was answered instead of acted on."


def _wording(expect: Expect, run: Run, attempt: Attempt, missing: Sequence[Need]) -> Iterator[Blame]:
    yield "wording", "The workers found what was needed, and the reply does not say it rightly."
