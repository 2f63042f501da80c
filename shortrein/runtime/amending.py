"""Changes to a decision between the pipeline and the record."""

from dataclasses import replace

from shortrein.core.attempt import Decision
from shortrein.core.draft import Draft, say
from shortrein.core.outcome import Status
from shortrein.core.review import HELD_ANSWER, HELD_QUESTION


def to_person(decision: Decision, cause: str, reason: str, *, urgent: bool = False) -> Decision:
    change = {"status": Status.NEEDS_HUMAN, "reason": reason, "reply": None, "citations": ()}
    return replace(decision, outcome=decision.outcome.model_copy(update=change), cause=cause, urgent=urgent)


def as_draft(decision: Decision, reason: str) -> Decision:
    """The verified reply stays in the attempt, and goes out when a person approves it."""
    asking = decision.outcome.status is Status.ASKED
    return to_person(decision, HELD_QUESTION if asking else HELD_ANSWER, reason)


def answered(decision: Decision, text: str, reason: str) -> Decision:
    change = {"status": Status.ANSWERED, "reason": reason, "reply": text}
    attempt = decision.attempt.model_copy(update={"draft": Draft.of(say(text))})
    return replace(decision, outcome=decision.outcome.model_copy(update=change), attempt=attempt, cause=None)
