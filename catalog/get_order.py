"""get_order"""

from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import Field

from catalog.shop.reading import ORDER_WITH_ITEMS, Row, checked, orders_in, payments_in
from contracts.orders import Order, Payment
from shortrein import Contract, Evidence, Found, Frozen, Nothing, Result, Scope, Tool, Warehouse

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
    shop: Warehouse

    name = "get_order"
    description = """
        One order by its number: its status, where its parcel is, its tracking number, its contents and
        address, and what was charged or refunded on it. Not for rules (search_policies), totals
        (query_warehouse) or links (get_account_graph).
    """
    contract = Contract(
        version=1,
        scope="customer",
        addressing="By the shop's own order id, as text. Another customer's order is not found.",
        ordering="Ledger entries in the order they were recorded.",
        paging=f"{PAGE_SIZE} ledger entries a page; `more` is true while further pages exist.",
        time="placed_on, delivered_on and paid_on are when it happened. Recording times are not read.",
    )
    args = OrderQuery
    result = OrderPage

    def run(self, args: OrderQuery, scope: Scope) -> Result[OrderPage]:
        reached = self.shop.walk(
            scope, "orders", {"order_id": [args.order_id]}, (*ORDER_WITH_ITEMS, "ledger")
        )
        return (
            checked(lambda: _page(reached.value.rows, args.page)) if isinstance(reached, Found) else reached
        )

    def evidence(self, value: OrderPage) -> Iterable[Evidence]:
        order = value.order
        yield from (order.status_evidence(), order.items_evidence(), order.address_evidence())
        yield from (payment.evidence() for payment in value.payments)

    def is_search(self, args: OrderQuery) -> bool:
        return False

    def next_page(self, args: OrderQuery, value: OrderPage) -> OrderQuery | None:
        return OrderQuery(order_id=args.order_id, page=args.page + 1) if value.more else None


def _page(rows: dict[str, list[Row]], page: int) -> Result[OrderPage]:
    if not (orders := orders_in(rows)):
        return Nothing("The customer has no such order.")
    rest = payments_in(rows["ledger"])[(page - 1) * PAGE_SIZE :]
    return Found(OrderPage(order=orders[0], payments=rest[:PAGE_SIZE], more=len(rest) > PAGE_SIZE))
