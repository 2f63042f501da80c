"""The place in the cascade for a learned escalation rule. It can only add to the gate."""

from typing import Protocol

from shortrein.core.frozen import Frozen
from shortrein.core.usage import Advice


class Try(Frozen):
    """An answer that passed its gate, as a learned rule may see it."""

    job: str
    tier: str
    text: str
    """The data that the model was shown, with card numbers masked."""
    attempt: int
    input_tokens: int
    output_tokens: int
    confidence: float | None


class Adviser(Protocol):
    def advise(self, seen: Try) -> Advice | None:
        """Asked only where a higher tier exists. It runs on the event loop, so it must be quick."""
