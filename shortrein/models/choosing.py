"""A language model's choice among tool descriptions, apart from any ticket."""

from collections.abc import Iterable, Sequence

from shortrein.core.errors import UnavailableError
from shortrein.core.journal import NoJournal
from shortrein.models.cascade import Cascade
from shortrein.models.consultant import Consultant
from shortrein.models.jobs import CHOOSE
from shortrein.models.line import Line
from shortrein.models.meter import Meter
from shortrein.models.shapes import one_of, shape

_NONE = "none"


def listed(described: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"- {name}: {' '.join(description.split())}" for name, description in described)


async def choose_tool(cascade: Cascade, question: str, tools: Sequence[tuple[str, str]]) -> str | None:
    """The name of one of these (name, description) pairs; None if the model chose none of them."""
    consultant = Consultant(Line(cascade, Meter(None), NoJournal(), ticket_id=""), calls=[])
    output = shape("Choice", tool=one_of([*(name for name, _ in tools), _NONE]))
    choice = await consultant.ask(
        CHOOSE, output, {"request": question}, lambda _: None, options=listed(tools)
    )
    if all(call.result in ("failed", "skipped") for call in consultant.calls):
        raise UnavailableError(f"The model did not answer. {consultant.calls[-1].reason}")
    return choice.tool if choice and choice.tool != _NONE else None
