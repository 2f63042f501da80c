"""The classify job: a model labels the sentences that the classifier was unsure of."""

from functools import partial
from typing import Annotated, Any

from pydantic import Field

from shortrein.core.classification import UNKNOWN, Classification, Part
from shortrein.models.grounding import invented_numbers
from shortrein.models.jobs import CLASSIFY
from shortrein.models.shapes import one_of, shape
from shortrein.pipeline.assisted.language import looks_foreign
from shortrein.pipeline.stages import opens
from shortrein.pipeline.work import Work
from shortrein.routing.rules import first_match

MOST_SENTENCES = 12
SURELY_NOT_OURS = 0.8


async def label_with_model(work: Work, local: Classification) -> tuple[Classification, str]:
    """The model's reading where code bears it out, else the classifier's; and any English it was put into."""
    quiz, foreign = work.consultant.quiz, looks_foreign(work.text)
    parts = [part for part in local.parts if not part.in_subject] or list(local.parts)
    unsure = {f"s{n}": part for n, part in enumerate(parts, 1) if foreign or part.intent == UNKNOWN}
    if quiz is None or not 0 < len(unsure) <= MOST_SENTENCES:
        return local, ""
    if not opens(work, lambda: foreign or _may_be_ours(local, parts)):
        return local, ""

    reading = shape("Reading", english=str, label=one_of(quiz.labels))
    output = shape("Labels", **dict.fromkeys(unsure, reading), confidence=Annotated[float, Field(ge=0, le=1)])
    data = {"message": work.message, **{name: part.text for name, part in unsure.items()}}
    answer = await work.consultant.ask(CLASSIFY, output, data, partial(_objection, work, unsure))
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


def _objection(work: Work, unsure: dict[str, Part], answer: Any) -> str | None:
    readings = {name: getattr(answer, name) for name in unsure}
    if any(r.label == UNKNOWN or first_match(work.desk.rules, r.english) for r in readings.values()):
        return None  # it goes to a person, which needs no proof
    if answer.confidence < work.consultant.settings.min_confidence:
        return f"its confidence is only {answer.confidence:.2f}"
    for name, reading in readings.items():
        if invented := invented_numbers(reading.english, work.message):
            return f"{invented[0]} is not in the message"
        if reading.label != unsure[name].best and not _classifier_agrees(work, reading):
            return f"the classifier does not read {name} as {reading.label}, even in plain English"
    return None


def _classifier_agrees(work: Work, reading: Any) -> bool:
    parts = work.loaded.router.classify("", reading.english).parts
    return any(part.intent == reading.label for part in parts)


def _labelled(part: Part, label: str, confidence: float) -> Part:
    read = {"intent": label, "best": label, "confidence": confidence, "odds": {label: confidence}}
    return part.model_copy(update=read)


def _classification(work: Work, parts: list[Part], confidence: float) -> Classification:
    asked = {part.intent for part in parts}
    lead = next((intent for intent in work.desk.intents if intent in asked and UNKNOWN not in asked), UNKNOWN)
    return Classification(
        category=work.desk.intents.get(lead, UNKNOWN),
        confidence=confidence,
        layer="model",
        reason=f"A model read it as {lead}.",
        parts=tuple(parts),
    )
