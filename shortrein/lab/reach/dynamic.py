"""Dynamic reachability: whether the real plan, through the real broker, obtained a fact."""

from typing import Any, Literal

from shortrein.core.result import Failed, Found
from shortrein.lab.cases import Fact, LabelledTicket
from shortrein.lab.reach.fields import leaves, names
from shortrein.lab.reach.static import Schemas
from shortrein.lab.runs import Run

Obstacle = Literal[
    "no_field", "no_arguments", "not_planned", "not_asked", "failed", "unread_page", "empty", "not_returned"
]

EXPLANATIONS: dict[Obstacle, str] = {
    "no_field": "No tool's result has this field. Add it to a tool and to its contract.",
    "no_arguments": "A tool has it, but neither the ticket nor an earlier result gives its arguments.",
    "not_planned": "The ticket ended before it had a plan.",
    "not_asked": "The plan does not ask any tool that has it.",
    "failed": "The tool that has it failed.",
    "unread_page": "The tool offered another page, and nobody read it.",
    "empty": "The field is in the tool's schema, but came back empty. Check the tool's mapping.",
    "not_returned": "The tool left it out, and did not say that more exists. Check its paging and filters.",
}


def obstacle(fact: Fact, case: LabelledTicket, run: Run, schemas: Schemas) -> Obstacle | None:
    """Why the run did not obtain the fact; None if it did."""
    values = _values(fact, run)
    if any(holds(value, fact.value) for value in values):
        return None
    holders = schemas.holders(fact.field) if fact.field else set(run.tools)
    asked = [(tool, args, result) for tool, args, result in run.answers if tool.name in holders]
    if any(isinstance(result, Failed) for _, _, result in asked):
        return "failed"
    if fact.field and not asked and (static := schemas.obstacle(fact.field, case.expect.given)):
        return static
    if not (run.attempt and run.attempt.plan):
        return "not_planned"
    if not asked:
        return "not_asked"
    following = [
        tool.next_page(args, result.value) for tool, args, result in asked if isinstance(result, Found)
    ]
    if any(page is not None and page not in [args for _, args, _ in asked] for page in following):
        return "unread_page"
    return "empty" if fact.field and not values else "not_returned"


def holds(text: str, wanted: str) -> bool:
    return " ".join(wanted.casefold().split()) in " ".join(text.casefold().split())


def _values(fact: Fact, run: Run) -> list[str]:
    if fact.source:
        return (
            [item.text for item in run.attempt.evidence if item.source == fact.source] if run.attempt else []
        )
    results: list[Any] = [r.value.model_dump(mode="json") for _, _, r in run.answers if isinstance(r, Found)]
    return [text for path, text in leaves(results) if names(fact.field, path)]
