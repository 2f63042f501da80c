"""Sentences, cut into clauses where one may hold several requests."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from contracts.categories import Intent, Remark
from flows.reading import cues
from flows.reading.evidence import likeliest
from shortrein import Part

Classify = Callable[[str], Part]

SURE, LIKELY, PLAUSIBLE = 0.85, 0.6, 0.4
LONGEST_SPLIT = 8

_OPENER = (
    r"(?:also|please|pls|can|could|would|will|i|i'?d|i'?m|i'll|we|we'd|we're|what'?s?|where'?s?|when|which"
    r"|how"
    r"|has|have|is|was|did|do|does|don'?t|tell|let|give|check|confirm|cancel|return|send|ship|exchange|swap"
    r"|change|switch|update|move|redirect|refund|put|use|charge|pay|keep|keeping|leave|make|add|remove|just"
    r"|delete|actually|scratch|never|while|returning|for order|on order|as for)\b"
)
_SEAM = re.compile(
    rf"\s*[;\n]\s*|\s+[-–—]+\s+|—|\.{{3,}}\s*"
    rf"|,?\s+(?:and|so|then|plus|also|n|&)\s+(?={_OPENER})|,\s+(?={_OPENER})"
    rf"|(?<!everything)(?<!\ball)(?<!\bitem),?\s+but\s+(?={_OPENER}|the\b|my\b|it\b)"
    rf"|,\s+(?:and|so)\s+|\s+(?=also\s+{_OPENER})(?<!\bi )(?<!'d )(?<!you )(?<!please )",
    re.IGNORECASE,
)
_OPENS_WITH_CONDITION = re.compile(
    r"\W*(?:(?:and|but|so|also)\W+)?(?:if|when|once|after|unless)\b", re.IGNORECASE
)
_HOLLOW = """
    a about again all and any arrange at be can change check confirm could do fix for get give have help how
    i is it just kindly know left let list look make me much my now ok on one out over please pls possible
    remind send so someone sort tell thanks that the them there this to u up update us was what what's which
    will would you
"""
_HOLLOW_WORDS = frozenset(_HOLLOW.split())


@dataclass(frozen=True)
class Clause:
    text: str
    label: str
    confidence: float
    sentence: str
    """The whole sentence that it stands in."""

    def is_likely(self, *labels: str) -> bool:
        return self.label in labels and self.confidence >= LIKELY


def clause_of(part: Part, sentence: str | None = None) -> Clause:
    return Clause(part.text, *likeliest(part), sentence or part.text)


def clauses_of(parts: Sequence[Part], classify: Classify) -> list[Clause]:
    clauses: list[Clause] = []
    for part in parts:
        for clause in _split(part, classify) if re.search(r"[^\W\d]|\d{3}", part.text) else ():
            if clauses and _is_hollow(clause.text):
                clauses[-1:] = _leaning(clauses[-1], clause, classify)
            else:
                clauses.append(clause)
    return clauses


def _split(part: Part, classify: Classify) -> list[Clause]:
    whole, pieces = clause_of(part), _pieces(part.text)
    supposes = whole.label == Intent.POLICY and cues.HYPOTHETICAL.search(part.text)
    if supposes or not 1 < len(pieces) <= LONGEST_SPLIT:
        return [whole]
    clauses = [clause_of(classify(piece), part.text) for piece in pieces]
    found = {clause.label for clause in clauses if clause.is_likely(*Intent, *Remark)}
    if whole.label in {*Intent, *Remark} and not found:
        return [whole]
    if whole.is_likely(Intent.POLICY) and not any(_is_request_apart(clause) for clause in clauses):
        return [whole]
    return clauses


def _is_request_apart(clause: Clause) -> bool:
    return (
        clause.label in set(Intent) - {Intent.POLICY} and clause.confidence >= SURE and cues.asks(clause.text)
    )


def _pieces(sentence: str) -> list[str]:
    """A condition stays with the clause that it governs."""
    pieces: list[str] = []
    waiting = False
    for piece in _SEAM.split(sentence):
        if waiting:
            pieces[-1] += f", {piece}"
        elif any(char.isalnum() for char in piece):
            pieces.append(piece)
        waiting = not waiting and bool(_OPENS_WITH_CONDITION.match(piece))
    return pieces


def _is_hollow(text: str) -> bool:
    """A request that takes its meaning from what came before: "Could you send it over?"."""
    return cues.asks(text) and set(re.findall(r"[\w']+", text.lower())) <= _HOLLOW_WORDS


def _leaning(before: Clause, hollow: Clause, classify: Classify) -> list[Clause]:
    if before.is_likely(*Intent) and (cues.asks(before.text) or before.confidence >= SURE):
        adds_nothing = not hollow.is_likely(*Intent) or not re.match(
            r"\W*(?:how|what|which)", hollow.text, re.I
        )
        return [before, replace(hollow, label="aside", confidence=1) if adds_nothing else hollow]
    text = f"{before.text} {hollow.text}"
    joined = clause_of(classify(text), hollow.sentence if hollow.sentence == before.sentence else text)
    return [joined] if joined.is_likely(*Intent) and before.label != Remark.RETRACTION else [before, hollow]
