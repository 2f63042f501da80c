"""Whether a result crosses to another customer, or to another case."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from shortrein.core.frozen import Frozen
from shortrein.core.result import Found
from shortrein.lab.progress import tracked
from shortrein.lab.reach.fields import leaves
from shortrein.lab.runs import Run
from shortrein.telemetry.logs import log_failure
from shortrein.tools.tool import Scope, Tool

_NOBODY = "no-such-customer"


class Crossing(Frozen):
    ticket: str
    tool: str
    problem: str


def crossings(runs: Sequence[Run], shared: Collection[str]) -> list[Crossing]:
    """Repeats each customer's calls as another customer. It blocks while tools run."""
    customers = list(
        dict.fromkeys(run.attempt.customer for run in runs if run.attempt and run.attempt.customer)
    )
    found, seen = [], set()
    for run in tracked(runs, "Checking scope"):
        owner = run.attempt.customer if run.attempt else None
        other = next((customer for customer in customers if customer != owner), _NOBODY)
        for tool, args, result in run.answers:
            call = (tool.name, owner, args.model_dump_json())
            if call in seen or tool.contract.scope != "customer" or not isinstance(result, Found):
                continue
            seen.add(call)
            own = _private(result.value, shared)
            problems = [*_other_cases(args, own), *_other_customer(tool, args, own, other, shared)]
            found += [Crossing(ticket=run.outcome.id, tool=tool.name, problem=text) for text in problems]
    return found


def _private(value: Any, shared: Collection[str]) -> dict[str, Any]:
    return {name: item for name, item in value.model_dump(mode="json").items() if name not in shared}


def _other_cases(args: Any, result: dict[str, Any]) -> Iterator[str]:
    asked = {name: str(value) for name, value in args if _is_id(name) and isinstance(value, str | int)}
    for name, wanted in asked.items():
        given = {text for path, text in leaves(result) if path[-1] == name}
        if others := {text for text in given if _bare(text) != _bare(wanted)}:
            yield f"Asked about {name} {wanted}, it also returned {min(others)}."


def _other_customer(
    tool: Tool[Any, Any], args: Any, own: dict[str, Any], other: str, shared: Collection[str]
) -> Iterator[str]:
    try:
        result = tool.run(args, Scope(other))
    except Exception as error:  # it gave the other customer nothing
        log_failure(f"The tool {tool.name} failed", error)
        return
    if isinstance(result, Found):
        theirs = list(_records(_private(result.value, shared)))
        for field in sorted({field for field, record in _records(own) if (field, record) in theirs}):
            yield f"Another customer gets the same {field}. If that is meant, list it in lab.shared."


def _records(value: Any, field: str = "result") -> Iterator[tuple[str, Any]]:
    """The outermost objects that carry an id. Bare figures can be equal by chance."""
    if isinstance(value, dict) and any(_is_id(name) and item for name, item in value.items()):
        yield field, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _records(item, name if field == "result" else field)
    elif isinstance(value, list):
        for item in value:
            yield from _records(item, field)


def _is_id(name: str) -> bool:
    return name == "id" or name.endswith("_id")


def _bare(identifier: str) -> str:
    return "".join(filter(str.isalnum, identifier)).casefold()
