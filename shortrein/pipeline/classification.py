"""The first step: rules, then the classifier, then a model. Each gets only what the last left open."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

import anyio
from anyio.lowlevel import RunVar
from pydantic import Field

from shortrein.core.attempt import ASIDE, UNKNOWN, Classification, Part
from shortrein.core.status import Cause
from shortrein.core.turns import LONG, turn
from shortrein.core.verdict import Escalate, Ignore
from shortrein.llm.context import invented_numbers
from shortrein.llm.jobs import CLASSIFY, one_of, shape
from shortrein.pipeline.context import RunContext, opens
from shortrein.routing.router import TOO_LONG, first_match, is_too_long
from shortrein.routing.sentences import looks_foreign
from shortrein.store.database import Group

# The classify job: a model labels the sentences that the classifier was unsure of.


MOST_SENTENCES = 12
SURELY_NOT_OURS = 0.8


async def label_with_model(work: RunContext, local: Classification) -> tuple[Classification, str]:
    """The model's reading, else the classifier's; and any English that it was put into."""
    reads_all = work.client.settings.reads == "first" or looks_foreign(work.text)
    parts = [part for part in local.parts if not part.in_subject] or list(local.parts)
    unsure = {f"s{n}": part for n, part in enumerate(parts, 1) if reads_all or part.intent == UNKNOWN}
    if work.desk.assistance is None or not 0 < len(unsure) <= MOST_SENTENCES:
        return local, ""
    if not opens(work, lambda: reads_all or _may_be_ours(local, parts)):
        return local, ""

    reading = shape("Reading", english=str, label=one_of(work.desk.meanings))
    output = shape("Labels", **dict.fromkeys(unsure, reading), confidence=Annotated[float, Field(ge=0, le=1)])
    data = {"message": work.message, **{name: part.text for name, part in unsure.items()}}
    answer = await work.client.ask(CLASSIFY, output, data, partial(_objection, work, unsure))
    if answer is None:
        return local, ""
    read = {name: _labelled(unsure[name], getattr(answer, name).label, answer.confidence) for name in unsure}
    labelled = [read.get(f"s{n}", part) for n, part in enumerate(parts, 1)]
    english = "\n".join(getattr(answer, name).english for name in unsure)
    return _classification(work, labelled, answer.confidence), english


def _may_be_ours(local: Classification, parts: list[Part]) -> bool:
    """It has no route yet, and no sentence that would send it to a person whatever a model said."""
    surely_not = any(part.best == UNKNOWN and part.confidence >= SURELY_NOT_OURS for part in parts)
    return local.category == UNKNOWN and not surely_not


def _objection(work: RunContext, unsure: dict[str, Part], answer: Any) -> str | None:
    readings = {name: getattr(answer, name) for name in unsure}
    if any(r.label == UNKNOWN or first_match(work.desk.rules, r.english) for r in readings.values()):
        return None  # it goes to a person, which needs no proof
    if answer.confidence < work.client.settings.min_confidence:
        return f"its confidence is only {answer.confidence:.2f}"
    invented = invented_numbers([reading.english for reading in readings.values()], work.message)
    return f"{invented[0]} is not in the message" if invented else None


def _labelled(part: Part, label: str, confidence: float) -> Part:
    read = {"intent": label, "best": label, "confidence": confidence, "odds": {label: confidence}}
    return part.model_copy(update=read)


def _classification(work: RunContext, parts: list[Part], confidence: float) -> Classification:
    asked = {part.intent for part in parts}
    lead = next((intent for intent in work.desk.intents if intent in asked and UNKNOWN not in asked), UNKNOWN)
    return Classification(
        category=work.desk.intents.get(lead, UNKNOWN),
        confidence=confidence,
        layer="model",
        reason=f"A model read it as {lead}.",
        parts=tuple(parts),
    )


_Routed = Classification | Escalate | Ignore
_GROUP = RunVar[Group[RunContext, _Routed]]("classifying")
_LONG_LANE = RunVar[anyio.CapacityLimiter]("classifying long tickets")
_LONG_CHARACTERS = 5000


async def _routed_in_company(work: RunContext) -> _Routed:
    """Tickets that wait are read in one go, and go on together.

    The networks empty the processor's caches, so one at a time each ticket would take every later step cold.
    """

    async def route_all(works: Sequence[RunContext]) -> list[_Routed]:
        async with turn(LONG):
            return await anyio.to_thread.run_sync(lambda: [_routed(each) for each in works])

    if (group := _GROUP.get(None)) is None:
        _GROUP.set(group := Group(route_all))
    return await group.add(work)


async def _routed_alone(work: RunContext) -> _Routed:
    """A long ticket may take seconds, which would count against the deadline of each in its group."""
    if (lane := _LONG_LANE.get(None)) is None:
        _LONG_LANE.set(lane := anyio.CapacityLimiter(1))
    return await anyio.to_thread.run_sync(_routed, work, limiter=lane)


async def classify(work: RunContext) -> Classification | Escalate | Ignore:
    ticket = work.ticket
    is_long = len(ticket.subject) + len(ticket.body) > _LONG_CHARACTERS
    found = await (_routed_alone(work) if is_long else _routed_in_company(work))
    if not isinstance(found, Classification):
        return found

    if ticket.rerouted_to:
        found = _as_chosen(work, found, ticket.rerouted_to)
    work.attempt.classification = found
    if work.desk.dialogue:
        return found  # even a doubtful reading is completed, for the person who gets the ticket
    if ticket.history and not ticket.rerouted_to:
        return found  # "the blue one" asks for nothing by itself; the desk reads it with what came before

    if work.models and not ticket.rerouted_to:
        found, english = await label_with_model(work, found)
        work.attempt.classification = found
        if rule := first_match(work.desk.rules, english) if english else None:
            return rule.to_a_person()
    return Escalate(Cause.UNKNOWN, found.reason) if found.category == UNKNOWN else found


def _as_chosen(work: RunContext, found: Classification, label: str) -> Classification:
    """A category leaves the choice within it to the classifier. An intent leaves none."""
    chosen = {
        "category": label,
        "confidence": 1.0,
        "layer": "reviewer",
        "reason": f"A reviewer chose {label}.",
    }
    if label not in work.desk.intents or label in work.desk.categories:
        return found.model_copy(update=chosen)
    parts = tuple(part if part.best == ASIDE else _labelled(part, label, 1) for part in found.parts)
    flags = {name: chance for name, chance in found.odds.items() if "=" in name}
    finer = {"category": str(work.desk.intents[label]), "parts": parts, "odds": {**flags, label: 1.0}}
    return found.model_copy(update={**chosen, **finer})


def _routed(work: RunContext) -> _Routed:
    """On a thread, since its cost follows the length of the text."""
    if work.ticket.rerouted_to is None and (settled := _before_reading(work)):
        return settled
    if is_too_long(work.ticket.subject, work.text):
        return Escalate(Cause.UNKNOWN, TOO_LONG)
    if work.desk.dialogue:
        return work.desk.dialogue.classify(work.ticket, work.text, work.loaded.router)
    return work.loaded.router.classify(work.ticket.subject, work.text)


def _before_reading(work: RunContext) -> Escalate | Ignore | None:
    origin = work.ticket.origin
    if origin.automatic:
        return Ignore(f"Automatic mail: {origin.automatic}.")
    if (rule := first_match(work.desk.rules, work.message)) is None:
        return Escalate(Cause.CHANNEL, origin.for_person) if origin.for_person else None
    reason = f"It looks like {rule.name}."
    work.attempt.classification = Classification(category=UNKNOWN, confidence=1, layer="rule", reason=reason)
    return Ignore(reason) if rule.then == "ignore" else rule.to_a_person()
