"""The back end of a shop on its own database, or on imported files, through `[shop.mapping]`."""

import time
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from itertools import count
from typing import Any, TypeVar

from pydantic import JsonValue

from catalog.backend import Backend, Listing, Orders, Sale, Totals
from catalog.executor import ShopExecutor
from catalog.rows import WHOLE_ORDER, Row, checked, ledger_in, method_of, orders_in, variants_in
from catalog.shop import ShopSettings
from catalog.shopify_export import shopify_tables
from catalog.shortlist import FEW, Outline, shortlist
from contracts.orders import LOCKED, Claim
from contracts.payments import Ledger, Measure, PaymentMethod
from contracts.products import Variant
from contracts.terms import Terms
from shortrein import ActionData, Failed, Found, Kit, Nothing, Result, Scope, Warehouse, Writer

T = TypeVar("T")

_ANYONE = Scope(None)
_PAGE, _KEPT_SECONDS = 1000, 60
_UNDONE = {"paid": "unpaid", "refunded": "unrefunded"}
"""Entries that failed or are pending, which no total includes."""
_OUTLINED = {
    "orders": ("order_id", "status", "placed_on", "delivered_on", "tracking_id"),
    "order_items": ("order_id", "item_id"),
    "shipments": ("order_id", "status", "delivered_on", "tracking_id"),
    "returns": ("order_id", "status", "received_on"),
}


def connect(kit: Kit, settings: ShopSettings) -> "SqlBackend":
    convert = partial(shopify_tables, currency=settings.currency)
    return SqlBackend(kit.warehouse("shop", settings, convert), settings.terms)


class SqlBackend(Backend):
    warehouse: Warehouse

    def __init__(self, warehouse: Warehouse, terms: Terms) -> None:
        if not warehouse.has("returns"):  # there is nowhere to note that a refund is still to come
            terms = terms.model_copy(update={"refund_on": "approval"})
        self.warehouse, self.terms = warehouse, terms
        self.executor = ShopExecutor(Writer(warehouse), terms)
        self._listings: list[Listing] = []
        self._listed_at = -float("inf")

    def describe(self) -> JsonValue:
        return self.warehouse.describe()

    def health(self) -> Failed | None:
        return self.warehouse.health()

    def identify(self, address: str) -> Result[str]:
        return self.warehouse.identify("customers.email", address)

    def addresses(self, scope: Scope) -> Result[Sequence[str]]:
        return self._table(scope, "customers", lambda rows: [row["email"] for row in rows if row["email"]])

    def order(self, scope: Scope, order_id: str) -> Result[Sale]:
        where = {"order_id": [order_id, f"#{order_id}"]}
        reached = self.warehouse.walk(scope, "orders", where, (*WHOLE_ORDER, "ledger"))
        if not isinstance(reached, Found):
            return reached
        rows = reached.value.rows
        if not rows["orders"]:
            return Nothing("The customer has no such order.")
        return checked(lambda: Found(Sale(orders_in(rows, self.terms)[0], self.ledger(rows["ledger"]))))

    def ledger(self, rows: list[Row]) -> Ledger:
        return ledger_in(rows)

    def orders(self, scope: Scope, page: int, size: int, *, likely: bool = False) -> Result[Orders]:
        walk = partial(self.warehouse.walk, scope, "orders", follow=WHOLE_ORDER)
        reached = walk(size=min(size, FEW)) if likely else walk(page=page, size=size)
        unlisted = 0
        if likely and isinstance(reached, Found) and (reached.value.more or page > 1):
            if not isinstance(outlines := self._outlines(scope), Found):
                return outlines
            chosen = shortlist(outlines.value, scope.words, self.terms)
            reached = walk({"order_id": chosen}, page=page, size=size)
            unlisted = len(outlines.value) - len(chosen)
        if not isinstance(reached, Found):
            return reached
        found = reached.value
        return checked(lambda: Found(Orders(orders_in(found.rows, self.terms), found.more, unlisted)))

    def payment_methods(self, scope: Scope) -> Result[Sequence[PaymentMethod]]:
        return self._table(scope, "payment_methods", lambda rows: [method_of(row) for row in rows])

    def totals(self, scope: Scope, measures: Sequence[Measure]) -> Result[Totals]:
        wanted = [*measures, *_UNDONE.values(), "orders", "entries", "understood"]
        if not isinstance(totals := self.warehouse.totals(scope, wanted, by=["status"]), Found):
            return totals
        if not isinstance(buyer := self.warehouse.walk(scope, "customers"), Found):
            return buyer
        if totals.value.cut_off:
            return Failed("cut_off", "The orders have more statuses than shop.max_rows.")
        rows = [
            row | {name: row[name] - row[undone] for name, undone in _UNDONE.items() if name in row}
            for row in totals.value.rows
        ]
        if any(row["understood"] < row["entries"] for row in rows):
            return Failed("malformed", "The ledger has a kind of entry that shop.mapping has no word for.")
        if any(row[measure] < 0 for row in rows for measure in measures):
            return Failed(
                "malformed", "The ledger has negative amounts. Map a view in which all are positive."
            )
        counted = sum(row["orders"] for row in rows)
        if any((row["order_count"] or 0) > counted for row in buyer.value.rows["customers"]):
            return Failed("cut_off", "The customer has orders that are not in the shop's tables.")
        totals_by: dict[str, dict[Measure, Any]] = {}
        for row in rows:
            sums = totals_by.setdefault(row["status"] or "other", dict.fromkeys(measures, 0))
            sums |= {measure: sums[measure] + row[measure] for measure in measures}
        return Found(totals_by)

    def products(self, words: str) -> Result[Sequence[Listing]]:
        """All of them, kept for a minute. Prices and stock are always read afresh."""
        if time.monotonic() - self._listed_at > _KEPT_SECONDS:
            products: dict[str, Row] = {}
            for page in count(1):
                found = self.warehouse.walk(_ANYONE, "items", page=page, size=_PAGE)
                if not isinstance(found, Found):
                    return found
                products |= {row["product_id"]: row for row in found.value.rows["items"]}
                if not found.value.more:
                    break
            self._listings = [
                Listing(it["item_id"], it["name"], it["description"]) for it in products.values()
            ]
            self._listed_at = time.monotonic()
        return Found(self._listings)

    def variants(self, item_ids: Sequence[str]) -> Result[Sequence[Variant]]:
        reached = self.warehouse.walk(_ANYONE, "items", {"item_id": item_ids}, ["variants"])
        if not isinstance(reached, Found):
            return reached
        return checked(lambda: Found(variants_in(reached.value.rows["variants"])))

    def by_hand(self, action: ActionData) -> str | None:
        is_writable = all(map(self.warehouse.is_writable, ("orders", "order_items", "payments")))
        return (
            None if is_writable else "The desk only reads the shop's database, so do this in the shop itself."
        )

    def awaiting_parcels(self, due: Sequence[date]) -> Result[Sequence[str]]:
        return self.warehouse.owners("shipments", {"expected_on": due}, empty=["delivered_on"])

    def _outlines(self, scope: Scope) -> Result[list[Outline]]:
        rows = {}
        for table, fields in _OUTLINED.items():
            if not isinstance(found := self.warehouse.skim(scope, table, fields), Found):
                return found
            rows[table] = found.value
        bought = {"item_id": {item_id for _, item_id in rows["order_items"]}}
        if not isinstance(items := self.warehouse.skim(scope, "items", ["item_id", "name"], bought), Found):
            return items
        return Found(_outlined(rows, dict(items.value)))

    def _table(self, scope: Scope, table: str, build: Callable[[list[Row]], T]) -> Result[T]:
        reached = self.warehouse.walk(scope, table)
        if not isinstance(reached, Found):
            return reached
        return checked(lambda: Found(build(reached.value.rows[table])))


def _outlined(rows: dict[str, list[tuple[Any, ...]]], names: dict[str, str]) -> list[Outline]:
    """An order that was placed between two of the reads is left for the next ticket."""
    orders = {
        key: Outline(key, status, status in ("pending", LOCKED), [placed_on, delivered_on], [tracking_id], [])
        for key, status, placed_on, delivered_on, tracking_id in rows["orders"]
    }
    for key, item_id in rows["order_items"]:
        if order := orders.get(key):
            order.items.append((names.get(item_id) or "", item_id))
    for key, status, delivered_on, tracking_id in rows["shipments"]:
        if order := orders.get(key):
            order.is_open |= status == "in_transit" and not delivered_on
            order.days.append(delivered_on)
            order.codes.append(tracking_id)
    for key, status, received_on in rows["returns"]:
        if order := orders.get(key):
            order.is_open |= status in (Claim.REQUESTED, Claim.RECEIVED)
            order.days.append(received_on)
            order.state = "with a return"
    return list(orders.values())
