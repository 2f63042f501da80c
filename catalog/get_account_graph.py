"""get_account_graph"""

from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import Field

from catalog.shop.database import Shop
from catalog.shop.reading import methods_of, orders_of, variants_of
from contracts.accounts import PaymentMethod, Variant
from contracts.orders import Order
from shortrein import Contract, Evidence, Found, Frozen, Result, Scope, Tool

PAGE_SIZE = 100


class GraphQuery(Frozen):
    orders: bool = False
    payment_methods: bool = False
    variants_of: tuple[str, ...] = Field((), max_length=200, description="Item ids.")
    page: int = Field(1, ge=1, le=10_000)


class AccountGraph(Frozen):
    orders: tuple[Order, ...] = ()
    payment_methods: tuple[PaymentMethod, ...] = ()
    variants: tuple[Variant, ...] = ()
    more: bool = False


@dataclass(frozen=True)
class GetAccountGraph(Tool[GraphQuery, AccountGraph]):
    shop: Shop

    name = "get_account_graph"
    description = """
        What is linked to the customer: which orders they have and the items in each, their cards
        and gift card balance, and other variants of a product. Not for totals (query_warehouse) or
        one order (get_order).
    """
    contract = Contract(
        version=1,
        scope="customer",
        addressing="Starts from the customer; variants are reached from item ids.",
        ordering="Each list by id.",
        paging=f"{PAGE_SIZE} orders a page; `more` is true while further pages exist.",
    )
    args = GraphQuery
    result = AccountGraph

    def run(self, args: GraphQuery, scope: Scope) -> Result[AccountGraph]:
        with self.shop.reading() as connection:
            rest = orders_of(connection, scope.customer)[(args.page - 1) * PAGE_SIZE :] if args.orders else []
            graph = AccountGraph(
                orders=tuple(rest[:PAGE_SIZE]),
                payment_methods=tuple(methods_of(connection, scope.customer) if args.payment_methods else ()),
                variants=tuple(variants_of(connection, args.variants_of) if args.variants_of else ()),
                more=len(rest) > PAGE_SIZE,
            )
        return Found(graph)

    def evidence(self, value: AccountGraph) -> Iterable[Evidence]:
        for order in value.orders:
            yield from (order.status_evidence(), order.items_evidence())
        yield from (method.evidence() for method in value.payment_methods)
        yield from (variant.evidence() for variant in value.variants)

    def is_search(self, args: GraphQuery) -> bool:
        return False

    def next_page(self, args: GraphQuery, value: AccountGraph) -> GraphQuery | None:
        return GraphQuery(orders=True, page=args.page + 1) if value.more else None

    def for_question(self, question: str) -> GraphQuery:
        return GraphQuery(orders=True, payment_methods=True)
