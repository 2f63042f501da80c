"""Linking a customer's words to records: by spelling first, and by meaning where that does not decide."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import TypeVar

import numpy as np
from rapidfuzz.distance import OSA

from shortrein.core.evidence import Record
from shortrein.dialogue.network import Network
from shortrein.routing.encoder import Encoder, Vector

R = TypeVar("R", bound=Record)

SYNONYM = 0.3
"""The cosine from which words are taken to mean a record, though they share no word with it."""
RELATED = 0.2
"""The same, where there are only a few records that they could mean."""
UNRELATED = 0.12
MARGIN = 0.06
"""By how much the nearest record must lead the next."""
_NO_TERM = re.compile(
    r"['’](?:s|m|d|t|ll|re|ve)\b|(?<=\d)\.00\b"
    r"|\bmay (?=(?:i|we|be|have|not)\b)|(?<=\bi) may\b|(?<=\bwe) may\b"
)
"""A contraction, no cents, and the "may" that is not a month."""
_PLURAL = re.compile(r"(?<=[^s]{2})s$|(?:(?<=ss)|(?<=[cs]h)|(?<=x))es$")
_WITHOUT = ("no", "non", "not", "without")
_FILLERS = frozenset(re.findall(r"\w+", "a an the my your of and for with in to one ones that this it s"))


@lru_cache(maxsize=8192)
def terms(text: str) -> tuple[str, ...]:
    """Lower-case words and numbers, in the singular. A stemmer would take "rugged" for "rug"."""
    words = re.findall(r"[^\W\d_]+|\d+(?:\.\d*[1-9])?", _NO_TERM.sub("", text.casefold()))
    return tuple(re.sub(r"(?<=..)ie$", "y", _PLURAL.sub("", word)) for word in words)


def _alike(said: str, known: str) -> bool:
    """The same word, a slip of the finger, or one part of a compound: "nightie" is not "nightgown"."""
    if said == known:
        return True
    shorter, longer = sorted((said, known), key=len)
    if len(shorter) < 4 or not (said + known).isalpha():
        return False
    slips = (len(longer) >= 5) + (len(shorter) >= 9)
    return (said[0] == known[0] and OSA.distance(said, known) <= slips) or (
        len(longer) - len(shorter) >= 3 and (longer.startswith(shorter) or longer.endswith(shorter))
    )


def _shared(said: Sequence[str], known: Sequence[str]) -> set[str]:
    """Those of the known words that were said, also where one side writes two words as one."""
    heard = {*said, *map("".join, pairwise(said))}
    found = {
        word
        for word in known
        for each in heard
        if (each[:1] == word[:1] or each[-1:] == word[-1:]) and _alike(each, word)  # no others can be
    }
    return found.union(*(pair for pair in pairwise(known) if "".join(pair) in heard))


@dataclass(frozen=True)
class Overlap:
    name: int
    """How many words of the record's name were said."""
    options: int
    of_name: float
    of_words: float
    """The share of what was said that the record accounts for."""

    @property
    def total(self) -> int:
        return self.name + self.options

    @property
    def is_full(self) -> bool:
        return self.name > 0 and 1 in (self.of_name, self.of_words)


def overlap(words: str, record: Record) -> Overlap:
    spellings = [each for option in record.traits for each in record.spellings(option)]
    return _overlap(words, record.title, frozenset([*spellings, *record.hints]))


@lru_cache(maxsize=1024)
def _overlap(words: str, title: str, spellings: frozenset[str]) -> Overlap:
    said = terms(words)
    name = [word for word in terms(title) if word not in _FILLERS]
    options = [it for it in map(terms, spellings) if it and _shared(said, it) == set(it)]
    content = [word for word in said if word not in _FILLERS]
    used = _shared([*name, *(word for each in options for word in each)], content)
    named = len(_shared(content, name))
    return Overlap(named, len(options), named / max(len(name), 1), len(used) / max(len(content), 1))


def shares_a_word(words: str, records: Iterable[Record]) -> bool:
    return any(overlap(words, record).total for record in records)


def distinct(records: Iterable[R]) -> list[R]:
    firsts: dict[str, R] = {}
    for record in records:
        firsts.setdefault(record.key, record)
    return list(firsts.values())


class Matcher:
    def __init__(self, encoder: Encoder | None, network: Network | None = None) -> None:
        self.encoder = encoder
        self._synonyms = (
            network.synonyms
            if network and encoder and network.header.encoder_digest == encoder.digest
            else None
        )
        # Two caches, or customers' words would crowd the records' names out.
        self._of_words, self._of_name = (lru_cache(maxsize=size)(self._vector) for size in (256, 4096))

    def likeness(self, words: str, record: Record) -> float:
        if self.encoder is None or not record.has_synonyms:
            return 0
        return float(self._of_words(words.lower()) @ self._of_name(record.title))

    def _vector(self, text: str) -> Vector:
        assert self.encoder
        vector = self.encoder.encode_afresh(text)
        if self._synonyms is not None:
            vector = np.einsum("i,ij", vector, self._synonyms)  # `@` would wake a thread for each core
        return vector / np.linalg.norm(vector)

    def may_mean(self, words: str, record: Record) -> bool:
        """Where there is little else that they could mean, words need only not be about something else."""
        return self.likeness(words, record) >= UNRELATED

    def best(self, words: str, records: Sequence[R]) -> list[R]:
        """The records that the words fit best: one if they decide it, several if they tie, or none."""
        records = distinct(records)
        totals = [overlap(words, record).total for record in records]
        most = max(totals, default=0)
        tied = [record for record, total in zip(records, totals, strict=True) if total == most]
        if most and (len(tied) == 1 or all(overlap(words, record).is_full for record in tied)):
            said = set(terms(words)) - _FILLERS  # "Mastercard" only ends as "gift card" does
            return [record for record in tied if said.intersection(terms(record.title))] or tied
        likeness = [self.likeness(words, record) for record in tied]
        nearest = max(likeness, default=0)
        if nearest < RELATED:
            return tied if most else []
        return [record for record, cosine in zip(tied, likeness, strict=True) if cosine > nearest - MARGIN]


def other_version(old: Record, wishes: Sequence[str], versions: Sequence[R]) -> R | None:
    """The version that has the options asked for, and keeps every other. Each wish must name an option."""
    wanted = dict(old.traits)
    for words in wishes:
        named = {option: value for option in old.traits if (value := _value(words, option, old, versions))}
        if not named and not any(_shared(terms(words), terms(option)) for option in old.traits):
            return None
        wanted |= named
    fitting = [it for it in versions if dict(it.traits) == wanted]
    return fitting[0] if len(fitting) == 1 and fitting[0].key != old.key else None


def is_all_that_was_said(text: str, old: Record, new: Record, versions: Sequence[Record]) -> bool:
    """Whether the text speaks of no value beyond those of the two, as "an XL, no, an L" does."""
    said = terms(text)
    for option, value in new.traits.items():  # "not waterproof" speaks of a value too
        before = [first for first, second in pairwise(("", *said)) if (second,) == terms(option)]
        if value in ("yes", "no") and before and (before[-1] in _WITHOUT) == (value == "yes"):
            return False
    own = {
        word for it in (old, new) for option in it.traits for s in it.spellings(option) for word in terms(s)
    }
    values = {terms(value) for version in versions for value in version.traits.values()} - {("yes",), ("no",)}
    return not any(set(value) <= set(said) and not set(value) <= own for value in values)


def _value(words: str, option: str, old: Record, versions: Sequence[Record]) -> str | None:
    """The one value of this option that the words fit best, leaving aside what all its values share."""
    said, scores = terms(words), dict[str, tuple[float, int]]()
    having = [version for version in versions if option in version.traits]
    values = {version.traits[option] for version in having}
    common = set.intersection(*(set(terms(value)) for value in values)) if len(values) > 1 else set()
    for version in having:
        for spelling in map(terms, version.spellings(option, old)):
            if (heard := _shared(said, spelling)) - common and (
                len(heard) == len(set(spelling)) or spelling == terms(version.traits[option])
            ):
                value = version.traits[option]
                scores[value] = max(scores.get(value, (0, 0)), (len(heard) / len(set(spelling)), len(heard)))
    best = [value for value, score in scores.items() if score == max(scores.values())]
    changed = [value for value in best if value != old.traits[option]] or best
    return changed[0] if len(changed) == 1 else None
