"""Searching documents by keyword and by meaning together."""

import re
from pathlib import Path

import numpy as np

from shortrein.core.hashing import digest
from shortrein.models.encoder import Encoder, Vector
from shortrein.sources.passages import Passage, read_passages

__all__ = ["Documents", "Passage"]

MIN_LIKENESS = 0.42
MIN_SHARED_WORDS = 2
_COMMON = (
    "a an and are at be can do does for how i if in is it my of on or that the to we what when will you your"
)


def _words(text: str) -> list[str]:
    """Stemmed crudely, by cutting. "Not" stays, which the usual stop lists drop."""
    return [word[:5] for word in re.findall(r"\w+", text.lower()) if word not in _COMMON.split()]


def _standard(scores: Vector) -> Vector:
    return np.asarray((scores - scores.mean()) / (scores.std() or 1), dtype=np.float32)


class Documents:
    def __init__(self, path: Path, encoder: Encoder | None) -> None:
        import bm25s

        self._passages = read_passages(path)
        self.digest = digest([passage.model_dump() for passage in self._passages])
        texts = [f"{passage.section}. {passage.text}" for passage in self._passages]
        self._words = [_words(text) for text in texts]
        self._keywords = bm25s.BM25()
        self._keywords.index(self._words, show_progress=False)
        self._encoder = encoder
        self._vectors = np.stack([encoder.encode(text) for text in texts]) if encoder else np.zeros((0, 0))

    def search(self, question: str, limit: int = 3) -> list[Passage]:
        """The best passages first; none, if nothing is relevant."""
        if not (words := _words(question)):
            return []
        scores = _standard(self._keywords.get_scores(words))
        if self._encoder:
            likeness = (self._vectors @ self._encoder.encode(question)).astype(np.float32)
            scores, relevant = np.add(scores, _standard(likeness) * 2), likeness >= MIN_LIKENESS
        else:
            relevant = np.array([len(set(words) & set(held)) >= MIN_SHARED_WORDS for held in self._words])
        return [self._passages[index] for index in np.argsort(-scores)[:limit] if relevant[index]]
