"""A review, and the one decision that it takes."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from shortrein.core.frozen import Frozen
from shortrein.core.text import Text


class Review(Frozen):
    id: str
    ticket_id: str
    kind: Literal["approval", "escalation"]
    reason: str
    urgent: bool
    opened_at: datetime
    decision: str | None = None
    decided_by: str | None = None


class Ruling(Frozen):
    """A person's decision on a review."""

    decision: Literal["approve", "reject", "reply", "reroute", "close"]
    text: Text | None = Field(None, max_length=20_000, description="For `reply`: what the customer is told.")
    category: Text | None = Field(None, description="For `reroute`: the category to run the ticket under.")
    note: Text | None = Field(None, max_length=2_000, description="For colleagues; never sent.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.decision == "reply" and not (self.text or "").strip():
            raise ValueError("a reply needs text")
        if self.decision == "reroute" and not self.category:
            raise ValueError("a reroute needs a category")
        return self
