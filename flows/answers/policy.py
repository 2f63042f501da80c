"""Answers from the shop's policies."""

from collections.abc import Sequence

from shortrein import Escalate, Passage, Statement, say


def from_policy(question: str, passages: Sequence[Passage]) -> Statement | Escalate:
    if not passages:
        return Escalate("unanswered", f"Our policies do not answer “{question}”")
    passage = passages[0]
    return say(f"Our policy says: “{passage.quote}”", passage.evidence().cite(passage.quote))
