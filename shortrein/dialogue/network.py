"""The fine-tuned reader: one encoder pass that labels a whole ticket and marks the words for its slots."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import groupby
from math import ceil
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from shortrein.core.errors import DeskError
from shortrein.core.reading import Span
from shortrein.core.values import Frozen, digest_bytes
from shortrein.routing.encoder import session_for

FORMAT = 1
WINDOW = 250
"""The most tokens in one pass. A longer ticket is read in several, and a label found in any counts."""

_NONE_OF_THESE = 0.15
_MOST_SERVED = 5
_SHORTEST_SLIP = 4
_WORD = re.compile(r"https?://\S{1,300}|[\w.+-]{1,64}@[\w-]{1,64}\.[\w.]{1,64}|@?\w{1,40}|[^\w\s]")

Floats = NDArray[np.float32]


class Thresholds(Frozen):
    """The least confidence at which a reading is acted on."""

    reply: float
    """For a reply, which goes out unread."""
    proposal: float
    """For a proposal or a question, which a person checks."""


class Header(Frozen):
    format: Literal[1] = 1
    labels: tuple[str, ...]
    """Procedures, the labels of follow-ups, `unknown`, and flags such as `remedy=refund`."""
    roles: tuple[str, ...]
    """What a word can be. The first is empty: it fills no slot."""
    temperature: float = 1
    """Training leaves it too sure of itself, so its scores are divided by this."""
    thresholds: Thresholds
    encoder_digest: str | None = None
    """Of the sentence encoder whose vectors `Weights.synonyms` was fitted to."""


@dataclass(frozen=True)
class Tokens:
    words: list[re.Match[str]]
    ids: list[int]
    firsts: list[int]
    """The place in `ids` of each word's first token."""


class Vocabulary:
    def __init__(self, definition: str, spellings: Sequence[str]) -> None:
        """`spellings` are the usual words of the examples, the commonest first."""
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_str(definition)
        tokenizer.padding = tokenizer.truncation = None
        self.definition, self.spellings = definition, spellings
        self._tokenizer = tokenizer.compile()
        self.start, self.end = self._tokenizer.encode("").ids
        self._ids: Callable[[str], Sequence[int]] = lru_cache(maxsize=20_000)(self._ids_of)

    def tokens(self, text: str, subject_end: int, after: str) -> Tokens:
        """`text` is the subject and then the body. A follow-up is preceded by its open request's name."""
        ids = [
            self.start,
            *([*self._ids("¶"), *self._ids(after.replace("_", " ")), self.end] if after else []),
        ]
        words, firsts = list(_WORD.finditer(text)), []
        for word in words:
            firsts.append(len(ids))
            ids += self._ids(word[0].lower())
            if word.end() == subject_end:
                ids.append(self.end)
        return Tokens(words, [*ids, self.end], firsts)

    def _ids_of(self, word: str) -> Sequence[int]:
        """One long number, handle, link or address is as good as another."""
        if word.startswith("@"):
            word = "@"
        elif "@" in word or "://" in word:
            word = "email" if "@" in word else "link"
        elif (digits := sum(map(str.isdigit, word))) >= 4:
            word = "1000" if digits < 10 else "9000"
        ids = self._pieces(word)
        if len(ids) > 1 and len(word) >= _SHORTEST_SLIP and word.isalpha():
            # In pieces, "cacel" has nothing in common with "cancel".
            meant = extractOne(word, self.spellings, scorer=OSA.distance, score_cutoff=1)
            return self._pieces(meant[0]) if meant else ids
        return ids

    def _pieces(self, word: str) -> Sequence[int]:
        return self._tokenizer.encode(word.replace("’", "'"), add_special_tokens=False).ids[:6] or [self.end]


def joined(subject: str, body: str) -> tuple[str, int]:
    """A ticket's whole text, and where its subject ends."""
    subject = subject.strip()
    return f"{subject}\n{body}", len(subject)


@dataclass(frozen=True)
class Weights:
    graph: bytes
    vocabulary: Vocabulary
    synonyms: Floats
    """A matrix that brings the vectors of a thing's names together. Empty if no synonyms were given."""
    learned: frozenset[int]
    """A hash of the wording of each example that it was made from."""


class Network:
    def __init__(self, header: Header, weights: Weights) -> None:
        self.header, self.vocabulary = header, weights.vocabulary
        self.learned, self.synonyms = weights.learned, weights.synonyms
        self.digest = digest_bytes(
            weights.graph + self.synonyms.tobytes() + header.model_dump_json().encode()
        )
        self._session = session_for(weights.graph)

    def read(self, text: str, subject_end: int, after: str = "") -> tuple[dict[str, float], list[Span]]:
        """The probability of each label, and the marked spans."""
        scores, spans = self.scores(text, subject_end, after)
        return odds_of(self.header.labels, scores / self.header.temperature), spans

    def scores(self, text: str, subject_end: int, after: str) -> tuple[Floats, list[Span]]:
        tokens, count = self.vocabulary.tokens(text, subject_end, after), len(self.header.labels)
        size = ceil(len(tokens.ids) / ceil(len(tokens.ids) / WINDOW))
        windows = [self._pass(tokens.ids[at : at + size]) for at in range(0, len(tokens.ids), size)]
        scores = np.max([w[:, :count].max(0) + w[:, count : 2 * count].mean(0) for w in windows], axis=0)
        firsts = np.concatenate(windows)[tokens.firsts]
        serves, roles = firsts[:, 2 * count : 3 * count], firsts[:, 3 * count :]
        return scores, self._spans(text, subject_end, tokens.words, serves, roles)

    def _pass(self, ids: list[int]) -> Floats:
        return np.asarray(self._session.run(None, {"ids": np.array([ids], np.int64)})[0][0])

    def _spans(
        self, text: str, subject_end: int, words: list[re.Match[str]], serves: Floats, roles: Floats
    ) -> list[Span]:
        """Each run of words that have one role, within the subject or the body."""
        odds = np.exp(roles - roles.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        best = np.where(odds[:, 0] > 0.5, 0, odds[:, 1:].argmax(axis=1) + 1).tolist()
        spans = []
        for (role, _), run in groupby(
            range(len(words)), lambda at: (best[at], words[at].start() < subject_end)
        ):
            places = list(run)
            if role:
                start, end = words[places[0]].start(), words[places[-1]].end()
                likeliest = np.argsort(-serves[places].mean(axis=0))[:_MOST_SERVED]
                spans.append(
                    Span(
                        role=self.header.roles[role],
                        text=text[start:end],
                        start=start,
                        confidence=round(float(odds[places, role].max()), 3),
                        serves=tuple(self.header.labels[place] for place in likeliest),
                    )
                )
        return spans


def odds_of(labels: Sequence[str], scores: Floats) -> dict[str, float]:
    """Every ticket has some label, so where all are unlikely, the least unlikely gains."""
    odds = 1 / (1 + np.exp(-np.clip(scores, -30, 30)))
    is_label = np.array(["=" not in label for label in labels])
    odds[is_label] /= min(1, 1 - np.prod(1 - odds[is_label]) + _NONE_OF_THESE)
    return dict(zip(labels, odds.tolist(), strict=True))


def save_network(path: Path, header: Header, weights: Weights) -> None:
    """NumPy arrays in a zip, one of them an ONNX graph; never a pickle. It appears whole, or not at all."""
    blobs = {
        "header": header.model_dump_json().encode(),
        "vocabulary": weights.vocabulary.definition.encode(),
        "spellings": " ".join(weights.vocabulary.spellings).encode(),
        "graph": weights.graph,
    }
    arrays = {name: np.frombuffer(data, np.uint8) for name, data in blobs.items()}
    learned = np.array(sorted(weights.learned), np.uint64)
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, learned=learned, synonyms=weights.synonyms, **arrays)
    partial.replace(path)


def load_network(path: Path) -> Network:
    return _loaded(path, path.stat().st_mtime_ns)


@cache
def _loaded(path: Path, _changed_at: int) -> Network:
    try:
        with np.load(path, allow_pickle=False) as stored:
            header = json.loads(stored["header"].tobytes())
            if header["format"] <= FORMAT:
                definition, spellings = (stored[it].tobytes().decode() for it in ("vocabulary", "spellings"))
                vocabulary = Vocabulary(definition, spellings.split())
                learned = frozenset(stored["learned"].tolist())
                weights = Weights(stored["graph"].tobytes(), vocabulary, stored["synonyms"], learned)
                return Network(Header(**header), weights)
    except Exception:  # zipfile, NumPy and onnxruntime raise many unrelated types
        raise DeskError(f"{path} is damaged, or is not a reader. Run `shortrein reader train`.") from None
    raise DeskError(f"{path} has format {header['format']}, from a newer shortrein. Upgrade shortrein.")
