"""Answering a question with a quotation: a shortlist by search, then a learned judgement of each quotation.

The judgement is a logistic model over the reranker's score and a few plainer signs.
`benchmarks/sources/answers.py` fits it and writes answering.json.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches
from functools import cache
from pathlib import Path

import numpy as np
from pydantic import JsonValue, TypeAdapter

from shortrein.core.values import Frozen, digest, digest_bytes
from shortrein.routing.encoder import DEFAULT_ENCODER, Encoder, Vector, load_encoder
from shortrein.sources.documents.index import Index, Query
from shortrein.sources.documents.passages import (
    Passage,
    best_quote,
    is_brief,
    qualifies,
    quotable,
    unlinked,
    words_of,
)
from shortrein.sources.documents.reranker import CHANGES_FILE, NAME, REVISION, Reranker, load_reranker

MAX_QUESTION_CHARS = 1000
_PASSAGES = 8
"""Taken from the documents, and as many again from the caller's."""
_SENTENCES = 8
"""Of those passages, the sentences around which a quotation is judged."""
_COVERAGE_WEIGHT = 0.3
_RELATED = 0.25
"""The least cosine. The reranker was tuned on near misses, and can approve a text on another subject."""
_TITLE_WORDS = 3
"""A longer title names the business more than the subject, and makes all of its sections look alike."""
_NEIGHBOURS = 4
"""The most paragraphs on either side that may be joined to one."""
_SAME_WORD = 0.82
"""How alike two spellings must be for one to be taken as a typing error."""


class Judge(Frozen):
    weights: tuple[float, ...]
    intercept: float
    threshold: float = 0

    def choose(self, passages: Sequence[Passage], features: Vector) -> tuple[int, float]:
        """The best candidate, and its chance of being right against no answer and against other sections."""
        odds = np.exp(features @ self.weights + self.intercept)
        best = int(odds.argmax())
        rivals = odds[[passage.section != passages[best].section for passage in passages]].sum()
        return best, float(odds[best] / (1 + odds[best] + rivals))


JUDGES = TypeAdapter(dict[str, Judge])
JUDGES_FILE = Path(__file__).with_suffix(".json")


@cache
def _judges() -> dict[str, Judge]:
    return JUDGES.validate_json(JUDGES_FILE.read_bytes())


@dataclass(frozen=True)
class _Excerpt:
    passage: Passage
    headings: tuple[str, ...]
    opens_section: bool

    def titled(self, text: str) -> str:
        """As the models read it."""
        skips_title = len(self.headings) > 1 and len(self.headings[0].split()) > _TITLE_WORDS
        above = [h for h in self.headings[skips_title:][-2:] if not text.startswith(f"{h}\n")]
        return "".join(f"{h} " if h.endswith((".", "?")) else f"{h}. " for h in above) + unlinked(text)


@dataclass(frozen=True)
class _Candidate:
    excerpt: _Excerpt
    quote: str
    titled_sentences: list[str]
    """Those of the quotation that search found near the question."""

    @property
    def titled(self) -> str:
        return self.excerpt.titled(self.quote)

    @property
    def opens(self) -> bool:
        """A section's opening usually holds its gist."""
        return self.excerpt.opens_section and self.excerpt.passage.text.startswith(self.quote)


_Features = tuple[list[float], list[float]]
"""Scores, which are compared between candidates, and other signs."""


class Answerer:
    def __init__(self, index: Index, encoder: Encoder | None) -> None:
        self._index, self._encoder = index, encoder
        self._models = _load_models() if encoder else None
        self.kind = "meaning" if self._models else "words"

    def describe(self) -> JsonValue:
        judge = digest(_judges()[self.kind].model_dump(mode="json"))
        reranker = f"{NAME}@{REVISION}+{digest_bytes(CHANGES_FILE.read_bytes())}" if self._models else None
        return {"reranker": reranker, "judge": judge}

    def answer(self, question: str, on: date, also: Sequence[Passage]) -> Passage | None:
        passages, features = self.candidates(question, on, also)
        if not passages:
            return None
        judge = _judges()[self.kind]
        best, confidence = judge.choose(passages, features)
        return passages[best] if confidence >= judge.threshold else None

    def candidates(self, question: str, on: date, also: Sequence[Passage]) -> tuple[list[Passage], Vector]:
        """The passages that may answer, each with its quotation, and a row of features for each."""
        if len(question) > MAX_QUESTION_CHARS or not words_of(question):
            return [], np.empty(0, np.float32)
        query, shortlist = self.shortlist(question, on, also)
        if self._models:
            encoder, _ = self._models
            shortlist = [one for one in shortlist if _is_related(encoder, query, one)]
        passages = [one.excerpt.passage.model_copy(update={"quote": one.quote}) for one in shortlist]
        return passages, self._features(query, shortlist) if shortlist else np.empty(0, np.float32)

    def shortlist(self, question: str, on: date, also: Sequence[Passage]) -> tuple[Query, list[_Candidate]]:
        """The question as the models read it, and the quotations nearest to it, the nearest first."""
        offered = [passage for passage in also if _may_be_sent(passage, on)]
        query = Query.of(self._respelt(question, offered), self._encoder)
        found = [self._excerpt(position) for position in self._index.ranked(query, _PASSAGES, on)]
        others = [_Excerpt(p, (p.section,) if p.section else (), True) for p in offered]
        others.sort(key=lambda excerpt: -self._nearness(query, excerpt.titled(excerpt.passage.text)))
        return query, self._quotations(query, [*found, *others[:_PASSAGES]])

    def _respelt(self, question: str, offered: Sequence[Passage]) -> str:
        """A word that neither the reranker nor the documents know becomes their nearest, if one is near."""
        if not self._models:
            return question
        _, reranker = self._models
        extra = " ".join(f"{passage.section} {passage.text}" for passage in offered).lower()
        spellings, stems = {*self._index.spellings, *re.findall(r"\w+", extra)}, set(words_of(extra))

        def respelt(match: re.Match[str]) -> str:
            word = match[0].lower()
            if reranker.knows(word) or all(s in self._index.holders or s in stems for s in words_of(word)):
                return match[0]
            alike = [spelling for spelling in spellings if spelling[0] == word[0]]
            return next(iter(get_close_matches(word, alike, 1, _SAME_WORD)), match[0])

        return re.sub(r"\b[^\W\d_]{4,}\b", respelt, question)

    def _excerpt(self, position: int) -> _Excerpt:
        """A brief section whole, or else a paragraph with its rule or exception. A FAQ keeps its question."""
        entries = self._index.entries
        entry = entries[position]

        def in_section(at: int) -> bool:
            if not 0 <= at < len(entries) or abs(at - position) > _NEIGHBOURS:
                return False
            return (entries[at].document, entries[at].piece.headings) == (
                entry.document,
                entry.piece.headings,
            )

        def joined(first: int, last: int) -> str:
            return "\n".join(one.piece.text for one in entries[first : last + 1])

        start = end = first = last = position
        while in_section(start - 1):
            start -= 1
        while in_section(end + 1):
            end += 1
        if entry.piece.headings and is_brief(joined(start, end)):
            first, last = start, end
        while first > start and qualifies(entries[first].piece.text):
            first -= 1
        while last < end and qualifies(entries[last + 1].piece.text):
            last += 1
        passage, text = entry.passage(), joined(first, last)
        if passage.section.endswith("?") and first == start:
            text = f"{passage.section}\n{text}"
        return _Excerpt(passage.model_copy(update={"text": text}), entry.piece.headings, first == start)

    def _quotations(self, query: Query, excerpts: Sequence[_Excerpt]) -> list[_Candidate]:
        ranked = []
        for excerpt in dict.fromkeys(excerpts):
            text = excerpt.passage.text
            parts = quotable(text)
            scores = [self._nearness(query, excerpt.titled(part)) for part in parts]
            for at, part in enumerate(parts):
                if not part.endswith("?"):
                    quote = best_quote(text, parts, [*scores[:at], math.inf, *scores[at + 1 :]])
                    ranked.append((scores[at], excerpt, quote, part))
        shortlist: dict[tuple[_Excerpt, str], _Candidate] = {}
        for _, excerpt, quote, part in sorted(ranked, key=lambda one: -one[0])[:_SENTENCES]:
            candidate = shortlist.setdefault((excerpt, quote), _Candidate(excerpt, quote, []))
            candidate.titled_sentences.append(excerpt.titled(part))
        return list(shortlist.values())

    def _nearness(self, query: Query, text: str) -> float:
        likeness = 0.0
        if self._encoder and query.vector is not None:
            likeness = float(self._encoder.encode(text) @ query.vector)
        return likeness + _COVERAGE_WEIGHT * self._index.coverage(query, words_of(text))

    def _features(self, query: Query, shortlist: Sequence[_Candidate]) -> Vector:
        """What `_by_words` and `_by_meaning` find, and how far each score is behind the best candidate's."""
        rows = [self._by_words(query, one) for one in shortlist]
        if self._models:
            for (found, _), one in zip(rows, shortlist, strict=True):
                found += _by_meaning(*self._models, query, one)
        scores, signs = (np.array(columns) for columns in zip(*rows, strict=True))
        return np.hstack([scores, scores.max(axis=0) - scores, signs], dtype=np.float32)

    def _by_words(self, query: Query, one: _Candidate) -> _Features:
        words, heading = set(words_of(one.titled)), set(words_of(one.excerpt.passage.section))
        named = len(heading & query.asked) / (len(heading) or 1)
        missing = query.asked - words
        unknown = [word for word in missing if word not in self._index.holders]
        by_sentence = max(self._index.coverage(query, words_of(text)) for text in one.titled_sentences)
        counts = [math.log1p(len(counted)) for counted in (query.asked & words, missing, unknown)]
        general = named > 0 and len(query.asked - heading) <= 1 and query.asked & words <= heading
        gist = [named, one.opens, named * one.opens, general, general and one.opens]
        signs = [*gist, not missing, query.asking.count("?") > 1, *counts]
        return [self._index.coverage(query, words), by_sentence], signs


def _load_models() -> tuple[Encoder, Reranker] | None:
    """The judge was fitted with the default encoder, and uses it whichever one the desk searches with."""
    encoder, reranker = load_encoder(DEFAULT_ENCODER), load_reranker()
    return (encoder, reranker) if encoder else None


def _by_meaning(encoder: Encoder, reranker: Reranker, query: Query, one: _Candidate) -> list[float]:
    """The encoder knows more synonyms than the reranker, and the shortlist has already asked it."""
    return [reranker.score(query.text, one.titled), *_likeness(encoder, query, one)]


def _is_related(encoder: Encoder, query: Query, one: _Candidate) -> bool:
    """By a sentence, or as a whole: a FAQ's "Never." means nothing without its question."""
    if max(_likeness(encoder, query, one)) >= _RELATED:
        return True
    return float(encoder.encode(one.titled) @ encoder.encode(query.asking)) >= _RELATED


def _likeness(encoder: Encoder, query: Query, one: _Candidate) -> list[float]:
    """To the bare question, and to the question with its story."""
    parts = np.array([encoder.encode(text) for text in one.titled_sentences])
    return [float(np.max(parts @ encoder.encode(text))) for text in (query.asking, query.text)]


def _may_be_sent(passage: Passage, on: date) -> bool:
    in_force = (passage.effective_from or date.min) <= on <= (passage.effective_until or date.max)
    return in_force and not passage.internal
