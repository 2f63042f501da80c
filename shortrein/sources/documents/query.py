"""A question, as the index reads it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shortrein.models.encoder import Encoder, Vector
from shortrein.sources.documents.splitting import sentences
from shortrein.sources.documents.words import words_of


@dataclass(frozen=True)
class Query:
    words: list[str]
    asked: frozenset[str]
    """The words of the sentence that asks, without the story around it."""
    vector: Vector | None

    @classmethod
    def of(cls, text: str, encoder: Encoder | None) -> Self:
        """The sentence that asks weighs as much as the whole text."""
        text = " ".join(text.split())
        asking = next((sentence for sentence in sentences(text) if sentence.endswith("?")), text)
        words, vector = words_of(text), None
        if encoder and words:
            both = encoder.encode(text) + encoder.encode(asking)
            vector = np.asarray(both / np.linalg.norm(both), dtype=np.float32)
        return cls(words, frozenset(words_of(asking) or words), vector)
