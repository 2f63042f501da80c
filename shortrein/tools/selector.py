"""Chooses tools for an open question from their descriptions, with no language model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from shortrein.models.encoder import Encoder

MIN_LIKENESS = 0.12
"""Below this cosine, the encoder sees no more in common than between any two sentences."""


@lru_cache(maxsize=1024)
def claim_of(description: str) -> str:
    """What a description says the tool is for. Its "Not for" clauses describe the other tools."""
    return " ".join(description.partition("Not for")[0].split())


@dataclass(frozen=True)
class Selector:
    encoder: Encoder | None

    def rank(self, question: str, descriptions: Sequence[str]) -> list[int]:
        """Positions in `descriptions`, the likeliest first. Tools that do not fit at all are left out."""
        scores = [self._likeness(question, claim_of(description)) for description in descriptions]
        floor = MIN_LIKENESS if self.encoder else 0
        fitting = [position for position, score in enumerate(scores) if score > floor]
        return sorted(fitting, key=lambda position: -scores[position])

    def _likeness(self, question: str, claim: str) -> float:
        if self.encoder:
            return float(self.encoder.encode(question) @ self.encoder.encode(claim))
        asked, offered = _words(question), _words(claim)
        return len(asked & offered) / (len(asked | offered) or 1)


@lru_cache(maxsize=1024)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w{4,}", text.lower()))
