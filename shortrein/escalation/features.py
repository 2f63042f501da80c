"""What a learned rule may look at. Nothing here can know the right answer."""

import math
import re
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from shortrein.core.errors import InputError

TEXT = "text"
ALLOWED = {
    TEXT: "the task",
    "job": "the task",
    "input_tokens": "the task",
    "tier": "system state",
    "output_tokens": "system state",
    "confidence": "system state",
    "attempt": "the verifier's result: one more than the tries that failed it",
}
NUMERIC = "#"
"""Marks a term whose values have a scale of their own."""

_BUCKETS = 2**18
_WORD = re.compile(r"\w+")

Features = Mapping[str, str | float]


def check_allowed(names: Iterable[str]) -> None:
    if unlisted := [name for name in names if name not in ALLOWED]:
        raise InputError(f"A rule may not read {', '.join(unlisted)}. Choose among: {', '.join(ALLOWED)}.")


def features_of(record: Mapping[str, Any], names: Iterable[str]) -> Features:
    names = list(names)
    check_allowed(names)
    return {name: record[name] for name in names if record.get(name) is not None}


def terms_of(features: Features) -> dict[str, float]:
    """The terms of a linear model. Words are hashed, so that its weights hold no customer's text."""
    terms: dict[str, float] = {}
    for name, value in features.items():
        if name == TEXT:
            terms |= _word_terms(str(value))
        elif isinstance(value, str):
            terms[f"={name}={value}"] = 1.0
        else:
            terms[NUMERIC + name] = float(value)
    return terms


def _word_terms(text: str) -> dict[str, float]:
    words = _WORD.findall(text.lower())
    buckets = {zlib.crc32(word.encode(errors="replace")) % _BUCKETS for word in words}
    return {str(bucket): 1 / math.sqrt(len(buckets)) for bucket in sorted(buckets)}
