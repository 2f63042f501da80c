"""What routing made of a ticket."""

from typing import Literal

from shortrein.core.frozen import Frozen

UNKNOWN = "unknown"
"""The category, and the label, of what a desk does not handle."""

ASIDE = "aside"
"""The label of a sentence that asks for nothing: a greeting, a reason, a remark."""


class Part(Frozen):
    """One sentence of a ticket, with what it asks for."""

    text: str
    intent: str
    """`best` if the classifier is sure of it, else `unknown`."""
    best: str
    confidence: float
    """The probability that `best` is right."""
    odds: dict[str, float] = {}
    """The three likeliest labels, with their probabilities."""
    in_subject: bool = False


class Classification(Frozen):
    category: str
    confidence: float
    layer: Literal["rule", "classifier", "model", "reviewer"]
    reason: str
    parts: tuple[Part, ...] = ()
