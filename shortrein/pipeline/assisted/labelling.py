"""The classify job: a model labels the sentences that the classifier was unsure of."""

from functools import partial
from typing import Annotated, Any

from pydantic import Field

from shortrein.core.classification import ASIDE, UNKNOWN, Classification, Part
from shortrein.models.grounding import invented_numbers
from shortrein.models.jobs import CLASSIFY
from shortrein.models.shapes import one_of, shape
from shortrein.pipeline.assisted.language import looks_foreign
from shortrein.pipeline.stages import opens
from shortrein.pipeline.work import Work
from shortrein.routing.rules import first_match

MOST_SENTENCES = 12
SURELY_NOT_OURS = 0.8


async def label_with_model(work: Work, local: Classification) -> Classification:
    """The model's reading where code bears it out; otherwise the classifier's, unchanged."""
    models = work.consultant
    parts = [part for part in local.parts if not part.in_subject] or list(local.parts)
    foreign = looks_foreign(work.text)
    unsure = {f"s{n}": part for n, part in enumerate(parts, 1) if foreign or part.intent == UNKNOWN}
    if models.quiz is None or not 0 < len(unsure) <= MOST_SENTENCES:
        return local
    if not opens(work, lambda: foreign or not any(map(_surely_not_ours, parts))):
        return local

    reading = shape("Reading", english=str, label=one_of(models.quiz.labels))
    output = shape("Labels", **dict.fromkeys(unsure, reading), confidence=Annotated[float, Field(ge=0, le=1)])
    data = {"message": work.message, **{name: part.text for name, part in unsure.items()}}
    answer = await models.ask(CLASSIFY, output, data, partial(_objection, work, unsure))
    if answer is None or any(_gives_up(work, getattr(answer, name)) for name in unsure):
        return local
    labels = {part: getattr(answer, name).label for name, part in unsure.items()}
    relabelled = [_labelled(part, labels[part]) if part in labels else part for part in parts]
    return _classification(work, relabelled, answer.confidence) or local


def _surely_not_ours(part: Part) -> bool:
    return part.best == UNKNOWN and part.confidence >= SURELY_NOT_OURS


def _gives_up(work: Work, reading: Any) -> bool:
    """The desk's rules are in English, so they get to see the translation too."""
    return reading.label == UNKNOWN or first_match(work.desk.rules, reading.english) is not None


def _objection(work: Work, unsure: dict[str, Part], answer: Any) -> str | None:
    readings = {name: getattr(answer, name) for name in unsure}
    if any(_gives_up(work, reading) for reading in readings.values()):
        return None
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


def _labelled(part: Part, label: str) -> Part:
    return part.model_copy(update={"intent": label, "best": label})


def _classification(work: Work, parts: list[Part], confidence: float) -> Classification | None:
    asked = {part.intent for part in parts} - {ASIDE}
    if (lead := next((intent for intent in work.desk.intents if intent in asked), None)) is None:
        return None
    return Classification(
        category=work.desk.intents[lead],
        confidence=confidence,
        layer="model",
        reason=f"A model read it as {lead}.",
        parts=tuple(parts),
    )
