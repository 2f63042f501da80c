"""Sentences, cut into clauses where one may hold several requests."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from contracts.categories import Intent, Remark
from flows.reading.cues import HYPOTHETICAL
from shortrein import Part

Classify = Callable[[str], Part]

LIKELY = 0.6
LONGEST_SPLIT = 8

_OPENER = (
    r"(?:also|please|pls|can|could|would|will|i|i'?d|i'?m|i'll|we|we'd|we're|what'?s?|where'?s?|when|which"
    r"|how"
    r"|has|have|is|was|did|do|does|don'?t|tell|let|give|check|confirm|cancel|return|send|ship|exchange|swap"
    r"|change|switch|update|move|redirect|refund|put|use|charge|pay|keep|keeping|leave|make|add|remove|just"
    r"|actually|scratch|never|while|for order|on order|as for)\b"
)
_SEAM = re.compile(
    rf"\s*[;\n]\s*|\s+[-–—]+\s+|—|\.{{3,}}\s*"
    rf"|,?\s+(?:and|so|then|plus|also|n|&)\s+(?={_OPENER})|,\s+(?={_OPENER})"
    rf"|(?<!everything)(?<!\ball)(?<!\bitem),?\s+but\s+(?={_OPENER}|the\b|my\b|it\b)"
    rf"|,\s+(?:and|so)\s+|\s+(?=also\s+{_OPENER})(?<!\bi )(?<!'d )(?<!you )(?<!please )",
    re.IGNORECASE,
)
_OPENS_WITH_CONDITION = re.compile(r"\W*(?:(?:and|but|so|also)\W+)?(?:if|when|once|unless)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Clause:
    text: str
    label: str
    confidence: float
    sentence: str
    """The whole sentence that it stands in."""


def clauses_of(parts: Sequence[Part], classify: Classify) -> list[Clause]:
    return [clause for part in parts for clause in _split(part, classify)]


def _split(part: Part, classify: Classify) -> list[Clause]:
    whole = Clause(part.text, part.best, part.confidence, part.text)
    pieces = _pieces(part.text)
    if not 1 < len(pieces) <= LONGEST_SPLIT or (
        part.best == Intent.POLICY and HYPOTHETICAL.search(part.text)
    ):
        return [whole]
    read = [classify(piece) for piece in pieces]
    clauses = [Clause(piece.text, piece.best, piece.confidence, part.text) for piece in read]
    known = {*Intent, *Remark}
    if part.best in known and not any(c.label in known and c.confidence >= LIKELY for c in clauses):
        return [whole]
    return clauses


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
