"""search_policies"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pydantic import Field

from contracts.terms import Terms
from shortrein import Contract, Documents, Evidence, Found, Frozen, Nothing, Passage, Result, Scope, Tool


class PolicyQuery(Frozen):
    question: str


class Passages(Frozen):
    passages: tuple[Passage, ...]
    internal: tuple[Passage, ...] = Field((), description="Staff notes, for a reviewer's eyes only.")


@dataclass(frozen=True)
class SearchPolicies(Tool[PolicyQuery, Passages]):
    documents: Documents
    terms: Terms = field(default_factory=Terms)

    name = "search_policies"
    description = """
        What the shop's policies say: the rules, conditions and time limits for cancelling, returns,
        exchanges, refunds and delivery. Not for figures (query_warehouse), one order (get_order) or
        links (get_account_graph).
    """
    contract = Contract(
        version=1,
        scope="public",
        addressing="Passages are named by document and section.",
        ordering="The most relevant first; of two that tie, the earlier in the documents.",
        paging="The best three public passages and two internal ones; a search is not a listing.",
        time="Only documents in force today are searched; effective_from is when one took effect.",
        freshness="The documents as they were when the desk was loaded.",
        permissions="Read-only. Internal passages become internal evidence, which no reply may cite.",
        errors=("timeout",),
    )
    args = PolicyQuery
    result = Passages

    def run(self, args: PolicyQuery, scope: Scope) -> Result[Passages]:
        today = self.terms.today()
        public = self.documents.search(args.question, 3, on=today)
        internal = self.documents.search(args.question, 2, internal=True, on=today)
        if not public and not internal:
            return Nothing("No passage is relevant.")
        return Found(Passages(passages=tuple(public), internal=tuple(internal)))

    def evidence(self, value: Passages) -> Iterable[Evidence]:
        return (passage.evidence() for passage in (*value.passages, *value.internal))

    def for_question(self, question: str) -> PolicyQuery:
        return PolicyQuery(question=question)
