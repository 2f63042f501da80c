"""search_policies: what the shop publishes, which anyone may read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pydantic import Field

from catalog.backend import Backend, Listing
from catalog.naming import likeliest
from contracts.products import Variant
from contracts.terms import Terms
from shortrein import Contract, Documents, Evidence, Found, Frozen, Nothing, Passage, Result, Scope, Tool

MOST_PRODUCTS = 6


class PolicyQuery(Frozen):
    question: str = ""
    product: str = Field("", description="Words for a product, to find its versions and their stock.")
    item_ids: tuple[str, ...] = Field((), max_length=200, description="The same, by id.")


class Passages(Frozen):
    passages: tuple[Passage, ...] = ()
    internal: tuple[Passage, ...] = Field((), description="Staff notes, for a reviewer's eyes only.")
    answer: Passage | None = Field(None, description="The passage that is judged to answer the question.")
    variants: tuple[Variant, ...] = ()


def _products_like(shop: Backend, words: str) -> Result[list[Listing]]:
    if not isinstance(found := shop.products(words[:300]), Found):
        return found
    names = [listing.name for listing in found.value]
    return Found([found.value[place] for place in likeliest(words[:300], names, MOST_PRODUCTS)])


def _variants(shop: Backend, item_ids: Sequence[str]) -> Result[Passages]:
    found = shop.variants(item_ids)
    return Found(Passages(variants=tuple(found.value))) if isinstance(found, Found) else found


@dataclass(frozen=True)
class SearchPolicies(Tool[PolicyQuery, Passages]):
    documents: Documents
    terms: Terms = field(default_factory=Terms)
    shop: Backend | None = None

    name = "search_policies"
    description = """
        What the shop's policies say: the rules, conditions and time limits for cancelling, returns,
        exchanges, refunds and delivery; and what it says of its products. Not for figures (query_warehouse),
        one order (get_order) or links (get_account_graph).
    """
    contract = Contract(
        version=2,
        scope="public",
        addressing="Passages are named by document and section, and a product's versions by their item ids.",
        ordering="The most relevant first; of two that tie, the earlier in the documents.",
        paging=f"Only the best: three public passages, two internal ones, {MOST_PRODUCTS} products.",
        time="Only documents in force today are searched; effective_from is when one took effect.",
        freshness="The documents as they were when the desk was loaded; stock as it is now.",
        permissions="Read-only. Internal passages become internal evidence, which no reply may cite.",
    )
    args = PolicyQuery
    result = Passages

    def run(self, args: PolicyQuery, scope: Scope) -> Result[Passages]:
        if self.shop and args.item_ids:
            return _variants(self.shop, args.item_ids)
        near = _products_like(self.shop, args.product or args.question) if self.shop else Found([])
        if not isinstance(near, Found):
            return near
        if self.shop and args.product:
            item_ids = [listing.item_id for listing in near.value]
            return _variants(self.shop, item_ids) if item_ids else Nothing("No such product.")
        today = self.terms.today()
        described = [
            Passage(document="catalogue", section=it.name, text=it.description)
            for it in near.value
            if it.description
        ]
        found = Passages(
            passages=tuple(self.documents.search(args.question, 3, on=today)),
            internal=tuple(self.documents.search(args.question, 2, internal=True, on=today)),
            answer=self.documents.answer(args.question, on=today, also=described),
        )
        return Found(found) if any(self.evidence(found)) else Nothing("No passage is relevant.")

    def evidence(self, value: Passages) -> Iterable[Evidence]:
        yield from (it.evidence() for it in (value.answer, *value.passages, *value.internal) if it)
        yield from (fact for variant in value.variants for fact in variant.facts())

    def is_search(self, args: PolicyQuery) -> bool:
        return not args.item_ids

    def is_heavy(self, args: PolicyQuery) -> bool:
        return bool(args.question)

    def for_question(self, question: str) -> PolicyQuery:
        return PolicyQuery(question=question)
