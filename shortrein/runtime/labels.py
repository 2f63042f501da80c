"""A person's word on what a ticket is about, checked against the desk."""

from typing import Any

from shortrein.core.classification import UNKNOWN
from shortrein.core.errors import InputError
from shortrein.core.review import Remarks
from shortrein.desk.definition import Desk
from shortrein.store.corrections import Label


def intents_of(desk: Desk[Any]) -> dict[str, str]:
    """Each label that a person may give, with its category."""
    return {**{str(intent): str(category) for intent, category in desk.intents.items()}, UNKNOWN: UNKNOWN}


def label_in(remarks: Remarks, desk: Desk[Any]) -> Label | None:
    intents = intents_of(desk)
    if remarks.intent:
        if remarks.intent not in intents:
            raise InputError(f"intent must be one of: {', '.join(intents)}.")
        if remarks.category not in (None, intents[remarks.intent]):
            raise InputError(f"The intent {remarks.intent} belongs to {intents[remarks.intent]}.")
        return Label(intents[remarks.intent], remarks.intent)
    if not remarks.category:
        return None
    within = [intent for intent, category in intents.items() if category == remarks.category]
    if not within:
        raise InputError(f"category must be one of: {', '.join(desk.categories)}.")
    return Label(remarks.category, within[0] if len(within) == 1 else None)
