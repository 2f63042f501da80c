"""search_policies"""

from collections.abc import Iterable
from dataclasses import dataclass

from shortrein import Contract, Documents, Evidence, Found, Frozen, Nothing, Passage, Result, Scope, Tool


class PolicyQuery(Frozen):
    question: str


class Passages(Frozen):
    passages: tuple[Passage, ...]


@dataclass(frozen=True)
class SearchPolicies(Tool[PolicyQuery, Passages]):
    documents: Documents

    name = "search_policies"
    description = """
        What the shop's policies say: the rules, conditions and time limits for cancelling, returns,
        exchanges, refunds and delivery. Not for figures (query_warehouse) or one order (get_order).
    """
    contract = Contract(
        version=1,
        scope="public",
        addressing="Passages are named by document and section.",
        ordering="The most relevant first.",
        paging="The best three passages; a search is not a listing.",
        freshness="The documents as they were when the desk was loaded.",
    )
    args = PolicyQuery
    result = Passages

    def run(self, args: PolicyQuery, scope: Scope) -> Result[Passages]:
        passages = self.documents.search(args.question)
        return Found(Passages(passages=tuple(passages))) if passages else Nothing("No passage is relevant.")

    def evidence(self, value: Passages) -> Iterable[Evidence]:
        return (passage.evidence() for passage in value.passages)

    def for_question(self, question: str) -> PolicyQuery:
        return PolicyQuery(question=question)

    def content(self) -> str:
        return self.documents.digest
