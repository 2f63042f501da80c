"""Choosing the sentence or two of a passage that answer a question."""

import re
from collections.abc import Sequence

from shortrein.sources.documents.splitting import sentences

_SHORT_PASSAGE = 240
_WHOLE_LIST = 700
_LEANS_BACK = re.compile(
    r"(That|This|These|Those|It|They|Then|Otherwise|However|But|Except|Unless|After that|If (so|not))\b"
)
_QUALIFIES = re.compile(r"(However|But|Except|Unless|Otherwise|Only|Note)\b")


def quotable(text: str) -> list[str]:
    """The runs of a text that make sense alone: its sentences, but a list stays with its lead-in."""
    opening, _, rest = text.partition("\n")
    parts = sentences(opening)
    if rest and opening.endswith(":") and (len(rest) <= _WHOLE_LIST or "\n" in rest):
        return [*parts[:-1], f"{parts[-1]}\n{rest}"]
    return [*parts, *(sentence for line in rest.splitlines() for sentence in sentences(line))]


def best_quote(text: str, parts: Sequence[str], scores: Sequence[float]) -> str:
    """The best of `quotable(text)` and a neighbour, so that a rule is not parted from its exception."""
    if len(text) <= _SHORT_PASSAGE or len(parts) == 1:
        return text.removeprefix("- ") if "\n" not in text else text
    best = max(range(len(parts)), key=scores.__getitem__)
    first = last = best
    if best > 0 and (_LEANS_BACK.match(parts[best]) or parts[best - 1].endswith(":")):
        first -= 1
    if best + 1 < len(parts) and _QUALIFIES.match(parts[best + 1]):
        last += 1
    if first == last and "\n" not in parts[best]:
        neighbour = max((n for n in (best - 1, best + 1) if 0 <= n < len(parts)), key=scores.__getitem__)
        first, last = sorted((best, neighbour))
    return _span(text, parts, first, last)


def _span(text: str, parts: Sequence[str], first: int, last: int) -> str:
    starts, end = [], 0
    for part in parts[: last + 1]:
        starts.append(text.index(part, end))
        end = starts[-1] + len(part)
    span = text[starts[first] : end]
    return span if "\n" in span else span.removeprefix("- ")
