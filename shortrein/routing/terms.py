"""A text's words, word pairs and letter runs, as hashes: a saved router holds no customer's words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from shortrein.models.encoder import Vector

Hashes = NDArray[np.uint32]
Indices = NDArray[np.intp]

_WORD = re.compile(r"\w{1,40}|[?$€£%]")
_RUNS = (3, 4, 5)


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


@lru_cache(maxsize=20_000)
def _letter_runs(word: str) -> tuple[int, ...]:
    padded = f" {word} "
    runs = (padded[start : start + size] for size in _RUNS for start in range(len(padded) - size + 1))
    return tuple(crc32(run.encode()) | 1 for run in runs)


def terms_of(text: str) -> Hashes:
    """Sorted and distinct. Words and pairs have even hashes, letter runs odd ones."""
    words = words_of(text)
    pairs = [" ".join(pair) for pair in pairwise(words)]
    found = {crc32(term.encode()) & ~1 for term in words + pairs}
    found.update(*map(_letter_runs, words))
    return np.array(sorted(found), dtype=np.uint32)


def _unit(terms: Hashes, rarity: Vector) -> Vector:
    """Scale to length one, of which words and letter runs each hold half."""
    kind = (terms & 1).astype(np.intp)
    lengths = np.sqrt(2 * np.bincount(kind, rarity**2))
    return (rarity / lengths[kind]).astype(np.float32)


def _rarity(uses: Indices, total: int) -> Vector:
    return (np.log((1 + total) / (1 + uses)) + 1).astype(np.float32)


@dataclass(frozen=True)
class TermIndex:
    """For each term, the examples that use it and its TF-IDF weight in each."""

    terms: Hashes
    starts: Indices
    users: NDArray[np.uint16]
    weights: Vector

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        found = [terms_of(text) for text in texts]
        terms, places, uses = np.unique(np.concatenate(found), return_inverse=True, return_counts=True)
        rarity = _rarity(uses, len(texts))
        weights = np.concatenate([_unit(row, rarity[np.searchsorted(terms, row)]) for row in found])
        users = np.repeat(np.arange(len(texts), dtype=np.uint16), [len(row) for row in found])
        order = np.argsort(places, kind="stable")
        return cls(terms, np.concatenate([[0], np.cumsum(uses)]), users[order], weights[order])

    def likeness(self, text: str, total: int) -> Vector:
        """The cosine with each of the `total` examples. Terms that none of them uses count against it."""
        terms = terms_of(text)
        first = self.starts[np.searchsorted(self.terms, terms)]
        last = self.starts[np.searchsorted(self.terms, terms, side="right")]
        if not len(terms):
            return np.zeros(total, dtype=np.float32)
        spans = [slice(*span) for span in zip(first.tolist(), last.tolist(), strict=True)]
        products = np.concatenate([self.weights[span] for span in spans])
        products *= np.repeat(_unit(terms, _rarity(last - first, total)), last - first)
        users = np.concatenate([self.users[span] for span in spans])
        return np.bincount(users, products, total).astype(np.float32)
