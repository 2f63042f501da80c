"""The least that a promotion rule may ask. It rises with the desk's stakes."""

from pathlib import Path
from typing import NamedTuple

from shortrein.core.errors import ConflictError
from shortrein.escalation.criteria import Promotion
from shortrein.lab.settings import Stakes


class Bar(NamedTuple):
    items: int
    confidence: float
    random_pass: float


BARS: dict[Stakes, Bar] = {
    "low": Bar(100, 0.9, 0.2),
    "medium": Bar(300, 0.95, 0.05),
    "high": Bar(1000, 0.99, 0.01),
}

_TEMPLATE = """\
# Edit this before `shortrein lab promote register`. After that, a change is an amendment.
format = 1

[promotion]
min_items = {bar.items}
confidence = {bar.confidence}
# Of escalations, the share that must turn a wrong answer right. A random choice gets {headroom:.2f}.
min_fixed = {min_fixed:.2f}
min_gain = 0.01
max_unnecessary = 0.7
max_random_pass = {bar.random_pass}

[rollback]
window = 500
min_cases = 20
# The share of answers that the rule wants to escalate. More means that the traffic has changed.
max_flagged = {max_flagged:.2f}
# Of the tickets that people judge. Set it a little above the regret of the gate alone in shadow.
max_overruled = 0.2
"""


def suggest_criteria(path: Path, stakes: Stakes, headroom: float, cap: float) -> None:
    """Writes a first draft, unless there is one."""
    limits = {
        "min_fixed": min(1.2 * headroom, (1 + headroom) / 2),
        "max_flagged": min(2 * cap, (1 + cap) / 2),
    }
    if not path.exists():
        path.write_text(_TEMPLATE.format(bar=BARS[stakes], headroom=headroom, **limits), encoding="utf-8")


def refuse_if_lax(promotion: Promotion, stakes: Stakes) -> None:
    bar = BARS[stakes]
    if (
        promotion.min_items < bar.items
        or promotion.confidence < bar.confidence
        or promotion.max_random_pass > bar.random_pass
    ):
        raise ConflictError(
            f"At {stakes} stakes a promotion rule needs min_items of at least {bar.items}, confidence of at "
            f"least {bar.confidence}, and max_random_pass of at most {bar.random_pass}."
        )
