"""The part of a ticket that the customer has just written, sentence by sentence."""

import re

_HISTORY = re.compile(
    r"^\s*(on .{5,120} wrote:\s*$|-{2,}\s*(original|forwarded) message|from: .*@|begin forwarded message)",
    re.I,
)
_SIGNATURE = re.compile(r"^(--\s*|sent from my .*|get outlook for .*)$", re.I)
_BOUNDARY = re.compile(r"(?<=[.!?])\s+(?=\S)|\n\s*\n|\n(?=\s*(?:[-*•]|\d+[.)])\s)")
_GREETING = re.compile(
    r"^(hi|hello|hey|dear|good (morning|afternoon|evening))\b[^\n.!?]{0,30}[,!:]\s*\n", re.I
)


def new_text(body: str) -> str:
    """Without quoted history or a signature block."""
    lines = []
    for line in body.splitlines():
        if _HISTORY.match(line) or _SIGNATURE.match(line):
            break
        if not line.lstrip().startswith(">"):
            lines.append(line)
    return "\n".join(lines).replace("’", "'").strip()


def sentences(text: str) -> list[str]:
    pieces = _BOUNDARY.split(_GREETING.sub("", text))
    return [" ".join(piece.split()) for piece in pieces if any(char.isalpha() for char in piece)]
