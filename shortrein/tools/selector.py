"""Chooses tools for an open question from their descriptions, with no language model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from shortrein.models.encoder import Encoder


def claim_of(description: str) -> str:
    """What a description says the tool is for. Its "Not for" clauses describe the other tools."""
    return " ".join(description.partition("Not for")[0].split())


@dataclass(frozen=True)
class Selector:
    encoder: Encoder | None

    def rank(self, question: str, descriptions: Sequence[str]) -> list[int]:
        """Positions in `descriptions`, the likeliest first."""
        scores = [self._likeness(question, claim_of(description)) for description in descriptions]
        return sorted(range(len(scores)), key=lambda position: -scores[position])

    def _likeness(self, question: str, claim: str) -> float:
        if self.encoder:
            return float(self.encoder.encode(question) @ self.encoder.encode(claim))
        asked, offered = (set(re.findall(r"\w{4,}", text.lower())) for text in (question, claim))
        return len(asked & offered) / (len(asked | offered) or 1)
