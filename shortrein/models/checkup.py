"""One small real request to a tier, for `shortrein doctor`."""

from shortrein.core.frozen import Frozen
from shortrein.core.ids import new_id
from shortrein.core.journal import NoJournal
from shortrein.models.cascade import Cascade
from shortrein.models.consultant import Consultant
from shortrein.models.job import Job
from shortrein.models.line import Line
from shortrein.models.meter import Meter
from shortrein.models.prices import free

_ECHO = Job("doctor", 1, "Copy the word in the data into the field `word`.")


class _Echo(Frozen):
    word: str


async def check_tier(cascade: Cascade, name: str, meter: Meter) -> tuple[bool, str]:
    """Whether the tier gives typed answers, and what was seen. A recording is not consulted."""
    limits = cascade.settings.limits.model_copy(update={"retries": 0, "rest_seconds": 0})
    alone = Cascade(cascade.only(name).tiers, cascade.settings.model_copy(update={"limits": limits}))
    (tier,) = alone.tiers
    line = Line(alone, meter, NoJournal(), ticket_id=new_id("doctor"))
    consultant = Consultant(line, calls=[])
    answer = await consultant.ask(_ECHO, _Echo, {"word": "harbour"}, lambda _: None)
    last = consultant.calls[-1]
    if answer is None:
        said = (
            f" It said: {line.last_error.detail[:300]}" if line.last_error and line.last_error.detail else ""
        )
        problem = f"It answers, but {last.reason}." if last.result == "rejected" else last.reason + said
        return False, f"{tier.model}: {problem}"
    typed = "by JSON schema" if tier.takes_schema else "by prompt, as it rejects JSON schemas"
    price = "it has no price, so it counts as free" if tier.price is free else f"it cost ${last.cost:.6f}"
    return True, f"{tier.model} answered in {last.ms / 1000:.1f} s, {typed}; {price}."
