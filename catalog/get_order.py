"""get_order"""

from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import Field

from catalog.shop.database import Shop
from catalog.shop.reading import orders_of, payments_of
from contracts.orders import Order, Payment
from shortrein import Contract, Evidence, Found, Frozen, Nothing, Result, Scope, Tool

PAGE_SIZE = 5


class OrderQuery(Frozen):
    order_id: str
    page: int = Field(1, ge=1, le=10_000)


class OrderPage(Frozen):
    order: Order
    payments: tuple[Payment, ...]
    more: bool


@dataclass(frozen=True)
class GetOrder(Tool[OrderQuery, OrderPage]):
    shop: Shop

    name = "get_order"
    description = """
        One order as it stands now: its status, tracking number, items, address, and its ledger of
        payments and refunds. Not for rules (search_policies), totals (query_warehouse) or links
        (get_account_graph).
    """
    contract = Contract(
        version=1,
        scope="customer",
        addressing="By the shop's order id. Another customer's order is not found.",
        ordering="Ledger entries in the order they were recorded.",
        paging=f"{PAGE_SIZE} ledger entries a page; `more` is true while further pages exist.",
        time="placed_on, delivered_on and paid_on are when it happened, where the shop keeps dates.",
    )
    args = OrderQuery
    result = OrderPage

    def run(self, args: OrderQuery, scope: Scope) -> Result[OrderPage]:
        with self.shop.reading() as connection:
            found = orders_of(connection, scope.customer, args.order_id)
            rest = payments_of(connection, scope.customer, args.order_id)[(args.page - 1) * PAGE_SIZE :]
        if not found:
            return Nothing("The customer has no such order.")
        return Found(OrderPage(order=found[0], payments=tuple(rest[:PAGE_SIZE]), more=len(rest) > PAGE_SIZE))

    def evidence(self, value: OrderPage) -> Iterable[Evidence]:
        order = value.order
        yield from (order.status_evidence(), order.items_evidence(), order.address_evidence())
        yield from (payment.evidence() for payment in value.payments)

    def is_search(self, args: OrderQuery) -> bool:
        return False

    def next_page(self, args: OrderQuery, value: OrderPage) -> OrderQuery | None:
        return OrderQuery(order_id=args.order_id, page=args.page + 1) if value.more else None
