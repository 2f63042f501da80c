"""query_warehouse"""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from catalog.shop.database import Shop
from catalog.shop.reading import orders_of, payments_of
from contracts.accounts import Figure, Measure
from shortrein import Contract, Evidence, Found, Frozen, Result, Scope, Tool


class WarehouseQuery(Frozen):
    measures: tuple[Measure, ...]
    by_status: bool = False


class Figures(Frozen):
    figures: tuple[Figure, ...]


@dataclass(frozen=True)
class QueryWarehouse(Tool[WarehouseQuery, Figures]):
    shop: Shop

    name = "query_warehouse"
    description = """
        Totals and counts over all the customer's orders: how many, how much was spent, how much was
        refunded. Not for rules (search_policies), one order (get_order) or links
        (get_account_graph).
    """
    contract = Contract(
        version=1,
        scope="customer",
        addressing="By measure, optionally split by order status.",
        ordering="Overall figures first, then by status in alphabetical order.",
    )
    args = WarehouseQuery
    result = Figures

    def run(self, args: WarehouseQuery, scope: Scope) -> Result[Figures]:
        with self.shop.reading() as connection:
            statuses = {order.order_id: order.status for order in orders_of(connection, scope.customer)}
            ledger = payments_of(connection, scope.customer)

        def figure(measure: Measure, status: str | None) -> Figure:
            covered = {order_id for order_id in statuses if status in (None, statuses[order_id])}
            kind = "payment" if measure == "paid" else "refund"
            total = sum((e.amount for e in ledger if e.kind == kind and e.order_id in covered), Decimal(0))
            return Figure(
                measure=measure, status=status, value=Decimal(len(covered)) if measure == "orders" else total
            )

        groups = [None, *(sorted(set(statuses.values())) if args.by_status else ())]
        return Found(
            Figures(figures=tuple(figure(measure, group) for group in groups for measure in args.measures))
        )

    def evidence(self, value: Figures) -> Iterable[Evidence]:
        return (figure.evidence() for figure in value.figures)

    def for_question(self, question: str) -> WarehouseQuery:
        return WarehouseQuery(measures=("orders", "paid", "refunded"))
