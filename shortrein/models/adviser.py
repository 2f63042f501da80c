"""The place in the cascade for a learned escalation rule. It can only add to the gate."""

from typing import Protocol

from shortrein.core.frozen import Frozen
from shortrein.core.usage import Advice
from shortrein.store.database import Database


class Try(Frozen):
    """An answer that passed its gate, as a learned rule may see it."""

    job: str
    tier: str
    text: str
    """The ticket's subject and new text, with card numbers masked: what a rule was trained on."""
    attempt: int
    input_tokens: int
    output_tokens: int
    confidence: float | None


class Adviser(Protocol):
    async def advise(self, seen: Try, database: Database | None) -> Advice | None:
        """Asked only where a higher tier exists. The database tells it whether it has been demoted."""
