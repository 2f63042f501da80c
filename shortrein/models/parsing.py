"""From a model's text to a typed value. Nothing is repaired: what is not valid is rejected."""

import json
import re
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from shortrein.core.text import storable
from shortrein.core.validation import explain
from shortrein.models.job import Completion

T = TypeVar("T", bound=BaseModel)

_THINKING = re.compile(r"^\s*<think>.*?</think>", re.S)


def parse(completion: Completion, output: type[T]) -> T | str:
    """The value, or why there is none. The object may stand in a code fence or among prose."""
    if completion.ending != "complete":
        return "the model refused" if completion.ending == "refused" else "the answer was cut off"
    text = _THINKING.sub("", completion.text)
    try:
        written = storable(json.loads(text[text.index("{") : text.rindex("}") + 1]))
    except (ValueError, RecursionError):
        return "the answer is not one JSON object"
    try:
        return output.model_validate(written)
    except ValidationError as error:
        return f"the answer does not fit its schema: {explain(error.errors()[:3])[:300]}"
