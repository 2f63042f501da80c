"""From mapped rows to the shop's types."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, TypeVar

from pydantic import ValidationError

from contracts.orders import Claim, Item, Order, Parcel, Stage
from contracts.payments import Ledger, Payment, PaymentMethod
from contracts.products import Variant
from contracts.terms import Terms
from shortrein import Address, Failed, Result

T = TypeVar("T")
Row = dict[str, Any]

WHOLE_ORDER = ("lines", "bought", "parcels", "packed", "claims", "buyer")
"""The relations that `orders_in` needs to have been followed."""
MAX_QUANTITY = 500
GRACE_DAYS = 30
"""For this long after its return window, people still write about an order."""


class UnusableRowError(Exception):
    """A row that the mapping allows, and the shop cannot make sense of."""


def checked(build: Callable[[], Result[T]]) -> Result[T]:
    """A row that cannot be understood fails the whole result; it is never skipped."""
    try:
        return build()
    except UnusableRowError as error:
        return Failed("malformed", str(error))
    except ValidationError as error:
        fields = ", ".join(sorted({str(problem["loc"][0]) for problem in error.errors()}))
        return Failed("malformed", f"A {error.title} has no usable {fields}. Check its row and shop.mapping.")


def orders_in(rows: dict[str, list[Row]], terms: Terms) -> tuple[Order, ...]:
    catalogue = {item["item_id"]: item for item in rows["bought"]}
    lines, parcels, claims = (_grouped(rows[name], "order_id") for name in ("lines", "parcels", "claims"))
    packed = _grouped(rows["packed"], "shipment_id")
    buyer = next(iter(rows["buyer"]), {})
    first_name = buyer.get("first_name") or next(iter((buyer.get("name") or "").split()), None)
    orders = []
    for row in rows["orders"]:
        own = parcels[row["order_id"]]
        if not all(it["status"] or it["delivered_on"] for it in own):  # any of them may have arrived
            numbers = ", ".join(it["tracking_id"] for it in own if it["tracking_id"])
            own, row = [], row | {"tracking_id": row["tracking_id"] or numbers or None}
        contents = [line for parcel in own for line in packed[parcel["shipment_id"]]]
        order = Order(
            **{
                name: row[name] for name in ("order_id", "status", "tracking_id", "placed_on", "delivered_on")
            },
            address=Address(**{name: row[name] or "" for name in Address.model_fields}),
            items=_items(lines[row["order_id"]], catalogue, contents, claims[row["order_id"]], terms),
            parcels=tuple(map(_parcel, own)),
            shipping=row["shipping"] or 0,
            first_name=first_name,
        )
        orders.append(order.model_copy(update={"recent": _is_recent(order, terms)}))
    return tuple(orders)


def ledger_in(rows: list[Row]) -> Ledger:
    counted = [row | {"status": row["status"] or "succeeded"} for row in rows if row["kind"] != "ignored"]
    fields = [{name: value for name, value in row.items() if name != "reference"} for row in counted]
    return Ledger(entries=tuple(Payment(**row) for row in fields))


def method_of(row: Row) -> PaymentMethod:
    return PaymentMethod(**{name: row[name] for name in PaymentMethod.model_fields.keys() & row.keys()})


def variants_in(rows: list[Row]) -> tuple[Variant, ...]:
    """A product is left out whole if any of its stock is not known, so that it is never called sold out."""
    uncounted = {row["product_id"] for row in rows if row["available"] is None}
    return tuple(
        Variant(**{name: row[name] for name in Variant.model_fields} | {"options": _options(row["options"])})
        for row in rows
        if row["product_id"] not in uncounted
    )


def quantity_of(row: Row) -> int:
    quantity = 1 if row["quantity"] is None else row["quantity"]
    if quantity % 1 or not 0 <= quantity <= MAX_QUANTITY:
        raise UnusableRowError(f"Item {row['item_id']} has a quantity that is not 0 to {MAX_QUANTITY} units.")
    return int(quantity)


def line_cost(line: Row) -> Decimal:
    return Decimal(line["price"] * quantity_of(line) - (line["discount"] or 0) + (line["tax"] or 0))


def recent_since(terms: Terms) -> date:
    return terms.today() - timedelta(terms.return_days + GRACE_DAYS)


def _grouped(rows: list[Row], field: str) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[field]].append(row)
    return groups


def _each_unit(rows: Iterable[Row]) -> dict[str, list[Row]]:
    return _grouped([row for row in rows for _ in range(quantity_of(row))], "item_id")


def _items(
    lines: list[Row], catalogue: dict[str, Row], packed: list[Row], claims: list[Row], terms: Terms
) -> tuple[Item, ...]:
    """Claims take an item's units from the last, so that the other units keep their numbers."""
    left, parcels, claimed = Counter[str](), _each_unit(packed), _each_unit(claims)
    items = []
    for line in reversed(lines):
        left[line["item_id"]] += quantity_of(line)
    for line in reversed(lines):
        key = line["item_id"]
        listed = catalogue.get(key) or {
            "product_id": key,
            "name": f"item {key}",
        }  # it may have been withdrawn
        for cost, discount in _shares(line, terms):
            claim = claimed[key].pop(0) if claimed[key] else {}
            item = Item(
                item_id=key,
                order_id=line["order_id"],
                number=left[key],
                product_id=listed["product_id"],
                name=listed["name"],
                options=_options(listed.get("options")),
                price=line["price"],
                cost=cost,
                discount=discount,
                final_sale=bool(listed.get("final_sale")),
                available=listed.get("available", False),
                parcel_id=parcels[key].pop()["shipment_id"] if parcels[key] else None,
                claim=claim.get("status"),
                claimed_on=claim.get("requested_on"),
                received_on=claim.get("received_on"),
                refund_to=claim.get("payment_method_id"),
            )
            items.append(item)
            left[key] -= 1
    places = {line["item_id"]: place for place, line in enumerate(lines)}
    return tuple(sorted(items, key=lambda it: (it.claim is not None, places[it.item_id])))


def _shares(line: Row, terms: Terms) -> Iterator[tuple[Decimal, Decimal]]:
    """Each unit's cost and discount, the last unit first. They add up to the line's, to the cent."""
    quantity, totals = quantity_of(line), (line_cost(line), Decimal(line["discount"] or 0))
    numbers = range(quantity, 0, -1)
    costs, discounts = ([*(terms.share(it, n, quantity) for n in numbers), Decimal(0)] for it in totals)
    for n in range(quantity):
        yield costs[n] - costs[n + 1], discounts[n] - discounts[n + 1]


def _parcel(row: Row) -> Parcel:
    if row["status"] not in ("in_transit", "delivered", None, ""):
        raise UnusableRowError(
            f"A shipment of {row['order_id']} has a status that shop.mapping has no word for."
        )
    fields = {name: row[name] for name in Parcel.model_fields.keys() & row.keys()}
    return Parcel(**fields, delivered=row["status"] == "delivered" or bool(row["delivered_on"]))


def _is_recent(order: Order, terms: Terms) -> bool:
    if order.stage is Stage.PENDING or order.on_the_way(order.items):
        return True
    days: list[date | None] = [
        order.placed_on,
        order.arrival_of(order.items),
        *(it.received_on for it in order.items),
    ]
    last = max(filter(None, days), default=None)
    is_open = any(item.claim in (Claim.REQUESTED, Claim.RECEIVED) for item in order.items)
    return is_open or last is None or last >= recent_since(terms)


def _options(text: str | None) -> dict[str, str]:
    """From a JSON object, or from `size=M; color=green`. A value without a name is named by its place."""
    if text and text.startswith("{"):
        try:
            return {name: str(value) for name, value in json.loads(text).items()}
        except ValueError:
            raise UnusableRowError("An item's options are not valid JSON.") from None
    pairs = [option.rpartition("=") for option in (text or "").split(";") if option.strip()]
    return {name.strip() or f"option {n}": value.strip() for n, (name, _, value) in enumerate(pairs, 1)}
