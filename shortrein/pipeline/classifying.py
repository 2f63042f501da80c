"""The first step: rules, then the classifier, then a model. Each gets only what the last left open."""

import anyio

from shortrein.core.classification import UNKNOWN, Classification
from shortrein.core.verdict import Escalate, Ignore
from shortrein.pipeline.assisted.labelling import label_with_model
from shortrein.pipeline.work import Work
from shortrein.routing.rules import first_match


async def classify(work: Work) -> Classification | Escalate | Ignore:
    ticket = work.ticket
    if ticket.rerouted_to is None and (settled := _by_rule(work)):
        return settled

    found = await anyio.to_thread.run_sync(work.loaded.router.classify, ticket.subject, work.text)
    if ticket.rerouted_to:
        chosen = {"category": ticket.rerouted_to, "confidence": 1.0, "layer": "reviewer"}
        found = found.model_copy(update={**chosen, "reason": "A reviewer chose the category."})
    # A follow-up such as "the blue one" asks for nothing by itself; the desk reads it with what came before.
    follows_up = bool(ticket.history) and not ticket.rerouted_to
    if work.models and found.category == UNKNOWN and not (follows_up or ticket.rerouted_to):
        work.attempt.classification = found
        found = await label_with_model(work, found)
    work.attempt.classification = found
    return Escalate("unknown", found.reason) if found.category == UNKNOWN and not follows_up else found


def _by_rule(work: Work) -> Escalate | Ignore | None:
    origin = work.ticket.origin
    if origin.automatic:
        return Ignore(f"Automatic mail: {origin.automatic}.")
    if (rule := first_match(work.desk.rules, work.message)) is None:
        return Escalate("channel", origin.for_person) if origin.for_person else None
    reason = f"It looks like {rule.name}."
    work.attempt.classification = Classification(category=UNKNOWN, confidence=1, layer="rule", reason=reason)
    if rule.then == "ignore":
        return Ignore(reason)
    return (
        Escalate("sensitive", reason, urgent=True) if rule.then == "sensitive" else Escalate("rule", reason)
    )
