"""The engine's codes, in a support agent's words. A desk's own codes are shown as they are spelt."""

from shortrein.core.review import Review

STATUSES = {
    "queued": "Queued",
    "working": "Working",
    "answered": "Answered",
    "asked": "Asked",
    "needs_approval": "Needs approval",
    "needs_human": "Needs a person",
    "acting": "Acting",
    "resolved": "Resolved",
    "ignored": "Ignored",
}
KINDS = {"approval": "Approval", "escalation": "Escalation", "draft": "Draft", "alarm": "Alarm"}
LAYERS = {
    "rule": "a rule",
    "classifier": "the classifier",
    "model": "a language model",
    "reviewer": "a person",
}
DECISIONS = {
    "approve": "approved it",
    "edit": "edited the proposal",
    "reject": "rejected it",
    "reply": "replied",
    "reroute": "rerouted it",
    "close": "closed it",
    "withdrawn": "closed it: the customer withdrew",
    "superseded": "closed it: a later message replaced it",
    "replaced": "replaced this review",
    "reconciled": "found the receipt",
    "erased": "closed it on erasure",
}
CAUSES = {
    "alarm": "The unknown rate has risen",
    "budget": "The search budget ran out",
    "changed": "The order changed after approval",
    "crashed": "It kept crashing",
    "deadline": "It ran out of time",
    "edit": "The edited proposal needs approval",
    "error": "Something broke",
    "generated": "A model wrote this draft",
    "held_answer": "A checked answer is ready to send",
    "held_question": "A question is ready to send",
    "invalid_plan": "No valid plan",
    "not_done": "The approved action was not done",
    "not_understood": "The request was not understood",
    "out_of_questions": "Asking did not settle it",
    "reject": "Rejected; the customer needs a reply",
    "rule": "A rule sent it here",
    "sensitive": "Sensitive ticket",
    "source_failed": "A data source failed",
    "spot_check": "A spot check found it wrong",
    "unanswered": "The policies do not answer it",
    "uncertain": "The action may or may not have happened",
    "undelivered": "Our reply was not delivered",
    "unknown": "It fits no category",
    "unsure": "The category is uncertain",
    "unverified": "The draft failed its check",
    "withdrawal": "The customer withdraws a request",
    "withdrawn_too_late": "Withdrawn too late",
    "worker_failed": "A lookup failed",
    "wrote_again": "The customer wrote again",
}


def cause(code: str | None) -> str:
    return CAUSES.get(code or "") or (code or "needs a person").replace("_", " ").capitalize()


def headline(review: Review) -> str:
    if review.kind == "approval" and review.cause is None:
        return "An action needs your approval"
    return cause(review.cause)
