"""What language models were asked for one ticket, and what it cost."""

from typing import Literal

from shortrein.core.frozen import Frozen


class Advice(Frozen):
    """What a learned escalation rule made of an answer that had passed its gate."""

    rule: str
    risk: float
    would: bool
    """Whether the rule wants the next tier."""
    escalate: bool
    """Whether it is obeyed. In shadow, it never is."""


class ModelCall(Frozen):
    """One request to one tier. A retry is a call of its own."""

    job: str
    prompt_version: int
    caller: str
    tier: str
    model: str
    attempt: int = 1
    """Which try on this tier, counting answers that the gate judged."""
    result: Literal["passed", "rejected", "unchecked", "failed", "skipped"]
    """`rejected` by the gate; `unchecked` since the gate itself broke; `failed` to answer. `skipped`
    is no request: it records why the tier was passed over, such as an outage or a cap."""
    reason: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0
    """In US dollars."""
    ms: float = 0
    replayed: bool = False
    """Read from a recording: the tokens, cost and time are the original call's, and nothing was spent."""
    confidence: float | None = None
    """As the model reported it."""
    advice: Advice | None = None


class Stages(Frozen):
    """Which stages ran for a ticket, and which were cancelled as unable to change its outcome."""

    opened: tuple[str, ...]
    cancelled: tuple[str, ...]
    selector_ms: float = 0
