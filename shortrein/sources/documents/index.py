"""Ranking one corpus by keyword and by meaning together."""

import logging
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from shortrein.routing.encoder import Encoder, Vector
from shortrein.sources.documents.indexing import Indexed
from shortrein.sources.documents.passages import Passage, best_quote, quotable, sentences, words_of


@dataclass(frozen=True)
class Query:
    text: str
    asking: str
    """The sentences that ask, without the story around them."""
    words: list[str]
    asked: frozenset[str]
    """The words of `asking`."""
    vector: Vector | None

    @classmethod
    def of(cls, text: str, encoder: Encoder | None) -> Self:
        """The sentences that ask weigh as much as the whole text."""
        text = " ".join(text.split())
        asking = " ".join(sentence for sentence in sentences(text) if sentence.endswith("?")) or text
        words, vector = words_of(text), None
        if encoder and words:
            both = encoder.encode(text) + encoder.encode(asking)
            vector = np.asarray(both / np.linalg.norm(both), dtype=np.float32)
        return cls(text, asking, words, frozenset(words_of(asking) or words), vector)


KEYWORD_WEIGHT = 0.3
"""Of the standardised keyword score, beside the standardised likeness."""
COVERAGE_WEIGHT = 0.15
"""Of the share of the question's words that a text holds, beside its likeness."""
MIN_COVERAGE = 0.5
"""What makes a passage relevant when there is no encoder."""
_INDEXED_IN_A_MOMENT = 1000
"""So few passages are left to the first search, which spares most commands a slow import."""


@dataclass(frozen=True)
class Hit:
    passage: Passage
    relevant: bool


def least_relevance(passages: int) -> float:
    """The more passages there are, the nearer the nearest comes by chance."""
    return 0.37 + 0.024 * math.log(passages)


class Index:
    def __init__(self, entries: Sequence[Indexed], width: int) -> None:
        self.entries, self._width = entries, width
        self.holders = Counter(word for entry in entries for word in set(entry.words or [""]))
        self._keywords = cache(self._index_keywords)
        if len(entries) > _INDEXED_IN_A_MOMENT:
            self._keywords()
        self._from = np.array(
            [(e.metadata.effective_from or date.min).toordinal() for e in entries], np.int32
        )
        self._until = np.array(
            [(e.metadata.effective_until or date.max).toordinal() for e in entries], np.int32
        )
        self._vectors = np.zeros((len(entries), width), np.float32)
        for position, entry in enumerate(entries if width else ()):
            self._vectors[position] = entry.vectors(width)[0]

    def _index_keywords(self) -> Any:
        import bm25s

        logging.getLogger("bm25s").setLevel(logging.WARNING)
        keywords = bm25s.BM25(k1=0.9, b=0.4)
        keywords.index([entry.words or [""] for entry in self.entries], show_progress=False)
        return keywords

    @cached_property
    def spellings(self) -> frozenset[str]:
        """Every word of the corpus as it is written, in lower case."""
        texts = (text for entry in self.entries for text in (*entry.piece.headings, entry.piece.text))
        return frozenset(word for text in texts for word in re.findall(r"\w+", text.lower()))

    def best(self, query: Query, limit: int, on: date) -> list[Hit]:
        return [self._hit(self.entries[position], query) for position in self.ranked(query, limit, on)]

    def ranked(self, query: Query, limit: int, on: date) -> list[int]:
        """Positions of the best entries in force on that day. Of two that tie, the earlier comes first."""
        if not (self.entries and query.words):
            return []
        scores = _standardised(self._keywords().get_scores(query.words)) * KEYWORD_WEIGHT
        if query.vector is not None:
            scores += _standardised(self._vectors @ query.vector)
        in_force = np.flatnonzero((self._from <= on.toordinal()) & (on.toordinal() <= self._until))
        if len(in_force) > limit:
            in_force = in_force[scores[in_force] >= np.partition(scores[in_force], -limit)[-limit]]
        return list(in_force[np.argsort(-scores[in_force], kind="stable")[:limit]])

    def _hit(self, entry: Indexed, query: Query) -> Hit:
        parts = quotable(entry.piece.text)
        likeness = (
            np.zeros(len(parts) + 1) if query.vector is None else entry.vectors(self._width) @ query.vector
        )
        scores = [
            float(near) + 2 * COVERAGE_WEIGHT * self.coverage(query, words_of(part))
            for part, near in zip(parts, likeness[1:], strict=True)
        ]
        passage = entry.passage(best_quote(entry.piece.text, parts, scores))
        coverage = self.coverage(query, entry.words)
        if query.vector is None:
            return Hit(passage, coverage >= MIN_COVERAGE)
        relevance = float(likeness[0] + likeness[1:].max()) / 2 + COVERAGE_WEIGHT * coverage
        return Hit(passage, relevance >= least_relevance(len(self.entries)))

    def coverage(self, query: Query, held: Collection[str]) -> float:
        """The share of the question's words that are among `held`, rare words weighing more."""
        rarity = {
            word: math.log(1 + (len(self.entries) or 1) / (1 + self.holders[word])) for word in query.asked
        }
        return math.fsum(rarity[word] for word in query.asked.intersection(held)) / math.fsum(rarity.values())


def _standardised(scores: Vector) -> Vector:
    return np.asarray((scores - scores.mean()) / (scores.std() or 1), dtype=np.float32)
