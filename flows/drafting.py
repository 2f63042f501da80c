"""From what the workers found to a verdict."""

from contracts.categories import Intent
from contracts.terms import Terms
from flows.actions.proposals import propose
from flows.answers.answering import answer
from flows.brief import Brief, Question
from shortrein import Answer, Draft, Escalate, Findings, Proposal, Propose, Statement, Verdict

_OUTDATES = {
    "cancel_order": (Intent.STATUS, Intent.PAYMENTS, Intent.DESTINATION),
    "return_items": (Intent.PAYMENTS,),
    "change_address": (Intent.DESTINATION,),
    "change_payment": (Intent.PAYMENTS,),
    "change_items": (Intent.CONTENTS,),
}
"""Answers go out with the confirmations, by when these would be false. The confirmation answers them."""


def draft(terms: Terms, brief: Brief, findings: Findings) -> Verdict:
    if brief.open_question:
        reason = "No request that this desk handles was recognised. Research is attached."
        return Escalate("not_understood", reason)
    results = list(propose(brief.actions, findings, terms))
    proposals = tuple(result for result in results if isinstance(result, Proposal))
    results += [answer(q, findings, terms) for q in brief.questions if not _outdated(q, proposals)]
    statements = [result for result in results if isinstance(result, Statement)]
    reply = Draft.of(*statements) if statements else None
    if stop := next((result for result in results if isinstance(result, Escalate)), None):
        return Escalate(stop.cause, stop.reason, reply)
    return Propose(proposals, reply) if proposals else Answer(Draft.of(*statements))


def _outdated(question: Question, proposals: tuple[Proposal, ...]) -> bool:
    actions = [proposal.action for proposal in proposals if proposal.action["order_id"] == question.order_id]
    return any(question.intent in _OUTDATES.get(str(action["kind"]), ()) for action in actions)
