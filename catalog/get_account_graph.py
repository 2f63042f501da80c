"""get_account_graph: what is linked to a customer."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from catalog.backend import Backend
from contracts.orders import Order
from contracts.payments import PaymentMethod
from contracts.products import Variant
from shortrein import Contract, EarlierTicket, Evidence, Found, Frozen, History, Result, Scope, Tool

PAGE_SIZE = 100

Part = Result[dict[str, Any]]
"""Some of the fields of an `AccountGraph`."""


class GraphQuery(Frozen):
    orders: bool = False
    likely: bool = Field(False, description="Of many orders, only the current ones and any that are named.")
    payment_methods: bool = False
    variants_of: tuple[str, ...] = Field((), max_length=200, description="Item ids.")
    tickets: bool = Field(False, description="The customer's earlier tickets.")
    page: int = Field(1, ge=1, le=10_000)


class AccountGraph(Frozen):
    orders: tuple[Order, ...] = ()
    payment_methods: tuple[PaymentMethod, ...] = ()
    variants: tuple[Variant, ...] = ()
    tickets: tuple[EarlierTicket, ...] = ()
    more: bool = False
    unlisted: int = Field(0, description="How many orders `likely` leaves out.")


@dataclass(frozen=True)
class GetAccountGraph(Tool[GraphQuery, AccountGraph]):
    shop: Backend
    history: History

    name = "get_account_graph"
    description = """
        Which orders and items are on the customer's account, their saved cards, payment methods and
        gift card balance, their earlier tickets, and the other sizes and colours that a product comes
        in. Not for rules (search_policies), totals (query_warehouse) or one order (get_order).
    """
    contract = Contract(
        version=5,
        scope="customer",
        addressing="Starts from the customer; variants are reached from the shop's own item ids.",
        ordering="Tickets oldest first; every other list by id.",
        paging=f"{PAGE_SIZE} orders and tickets a page; `more` is true while further pages exist.",
        time="placed_on and delivered_on are when it happened; received_on is when we recorded a ticket.",
    )
    args = GraphQuery
    result = AccountGraph

    def run(self, args: GraphQuery, scope: Scope) -> Result[AccountGraph]:
        wanted = [
            (args.orders, self._orders),
            (args.payment_methods, self._methods),
            (args.variants_of, self._variants),
            (args.tickets, self._tickets),
        ]
        fields: dict[str, Any] = {}
        for part in (read(args, scope) for is_wanted, read in wanted if is_wanted):
            if not isinstance(part, Found):
                return part
            fields |= part.value | {"more": fields.get("more") or part.value.get("more", False)}
        return Found(AccountGraph(**fields))

    def evidence(self, value: AccountGraph) -> Iterable[Evidence]:
        for record in (*value.orders, *value.payment_methods, *value.variants):
            yield from record.facts()
        yield from (ticket.evidence() for ticket in value.tickets)

    def is_search(self, args: GraphQuery) -> bool:
        return False

    def next_page(self, args: GraphQuery, value: AccountGraph) -> GraphQuery | None:
        paged = args.model_dump(include={"orders", "likely", "tickets"})
        return GraphQuery(**paged, page=args.page + 1) if value.more else None

    def for_question(self, question: str) -> GraphQuery:
        return GraphQuery(orders=True, likely=True, payment_methods=True, tickets=True)

    def _orders(self, args: GraphQuery, scope: Scope) -> Part:
        found = self.shop.orders(scope, args.page, PAGE_SIZE, likely=args.likely)
        return Found(found.value._asdict()) if isinstance(found, Found) else found

    def _methods(self, args: GraphQuery, scope: Scope) -> Part:
        found = self.shop.payment_methods(scope)
        return Found({"payment_methods": found.value}) if isinstance(found, Found) else found

    def _variants(self, args: GraphQuery, scope: Scope) -> Part:
        found = self.shop.variants(args.variants_of)
        return Found({"variants": found.value}) if isinstance(found, Found) else found

    def _tickets(self, args: GraphQuery, scope: Scope) -> Part:
        if not isinstance(addresses := self.shop.addresses(scope), Found):
            return addresses
        found = self.history.of(list(addresses.value), PAGE_SIZE + 1, (args.page - 1) * PAGE_SIZE)
        if not isinstance(found, Found):
            return found
        return Found({"tickets": found.value[:PAGE_SIZE], "more": len(found.value) > PAGE_SIZE})
