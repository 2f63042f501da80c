"""What promotes a rule and what demotes it, as typed data, so that each has one meaning."""

from typing import Annotated, Literal

from pydantic import Field

from shortrein.core.frozen import Frozen

Share = Annotated[float, Field(ge=0, le=1)]


class Promotion(Frozen):
    min_items: int = Field(ge=1)
    confidence: float = Field(ge=0.5, lt=1)
    """Of the one-sided bounds."""
    min_fixed: Share
    """The share of escalations that turn a wrong answer right must be shown to be above this."""
    min_gain: Share
    """Answers fixed less answers spoilt, as a share of all. The gain must also be shown to be above zero."""
    max_unnecessary: Share
    max_random_pass: Share
    """How often a random policy of the same size may meet the criteria above."""


class Rollback(Frozen):
    window: int = Field(500, ge=1, le=5000)
    """How many of the latest tickets that the rule saw are read."""
    min_cases: int = Field(20, ge=1)
    max_flagged: Share
    """The share of answers that the rule wants to escalate."""
    max_overruled: Share
    """The share of judged tickets that people overrule."""


class Criteria(Frozen):
    format: Literal[1] = 1
    promotion: Promotion
    rollback: Rollback
