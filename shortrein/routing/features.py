"""What the classifier sees of a text: its word pairs, beside its embedding."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from shortrein.models.encoder import Encoder, Vector


def _masked(text: str) -> str:
    """One order number is as good as another."""
    return re.sub(r"#?\b[a-z]?\d{5,}\b", "#12345", text.lower())


def terms(text: str) -> set[str]:
    words = ["^", *re.findall(r"[\w']+|\?", _masked(text))]
    return {*words[1:], *(f"{first} {second}" for first, second in pairwise(words))}


def vocabulary_of(texts: Iterable[str]) -> list[str]:
    return sorted({term for text in texts for term in terms(text)})


class Features:
    def __init__(self, vocabulary: Sequence[str], encoder: Encoder | None) -> None:
        self._columns = {term: column for column, term in enumerate(vocabulary)}
        self._encoder = encoder

    def of(self, text: str) -> Vector:
        found = terms(text)
        words = np.zeros(len(self._columns), dtype=np.float32)
        words[[self._columns[term] for term in found if term in self._columns]] = max(len(found), 1) ** -0.5
        return np.concatenate([words, self._encoder.encode(_masked(text))]) if self._encoder else words
