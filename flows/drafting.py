"""From what the workers found to a verdict."""

from contracts.terms import Terms
from flows.actions.proposals import propose
from flows.answers import answer
from flows.brief import Brief
from shortrein import Answer, Draft, Escalate, Findings, Proposal, Propose, Statement, Verdict


def draft(terms: Terms, brief: Brief, findings: Findings) -> Verdict:
    if brief.open_question:
        return Escalate(
            "not_understood", "No request that this desk handles was recognised. Research is attached."
        )
    results = list(propose(brief.actions, findings, terms))
    results += [said for question in brief.questions for said in answer(question, findings, terms)]
    statements = [result for result in results if isinstance(result, Statement)]
    reply = Draft.of(*statements) if statements else None
    if stop := next((result for result in results if isinstance(result, Escalate)), None):
        return Escalate(stop.cause, stop.reason, reply)
    if proposals := tuple(result for result in results if isinstance(result, Proposal)):
        return Propose(proposals, reply)
    return Answer(Draft.of(*statements))
