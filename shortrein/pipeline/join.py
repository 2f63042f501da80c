"""The join: structural, with no judgment in it. One failed worker sends the ticket to a person."""

from collections.abc import Mapping
from typing import Any

from shortrein.core.attempt import Attempt, Report
from shortrein.core.plan import Plan
from shortrein.core.result import Failed, Found, Result
from shortrein.core.verdict import Escalate
from shortrein.tools.worker import Findings


def join(plan: Plan, results: Mapping[str, Result[Any]], attempt: Attempt) -> Findings | Escalate:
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
        return Escalate("worker_failed", " ".join(failures))
    return Findings({name: result for name, result in results.items() if not isinstance(result, Failed)})
