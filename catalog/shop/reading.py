"""From mapped rows to the shop's types."""

import json
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import ValidationError

from contracts.accounts import PaymentMethod, Variant
from contracts.orders import Address, Item, Order, Payment
from shortrein import Failed, Result

T = TypeVar("T")
Row = dict[str, Any]

ORDER_WITH_ITEMS = ("lines", "bought")
"""The relations that `orders_in` needs to have been followed."""
MAX_QUANTITY = 500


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


def orders_in(rows: dict[str, list[Row]]) -> tuple[Order, ...]:
    catalogue = {item["item_id"]: item for item in rows["bought"]}
    held: dict[str, list[Item]] = defaultdict(list)
    for line in rows["lines"]:
        held[line["order_id"]] += _units(line, catalogue.get(line["item_id"]))
    return tuple(_order(row, held[row["order_id"]]) for row in rows["orders"])


def payments_in(rows: list[Row]) -> tuple[Payment, ...]:
    return tuple(Payment(**row) for row in rows if row["kind"] != "ignored")


def method_of(row: Row) -> PaymentMethod:
    return PaymentMethod(**{name: row[name] for name in PaymentMethod.model_fields})


def variant_of(row: Row) -> Variant:
    return Variant(**row | {"options": _options(row["options"]), "available": bool(row["available"])})


def _order(row: Row, items: list[Item]) -> Order:
    address = Address(**{name: row[name] or "" for name in Address.model_fields})
    details = {name: row[name] for name in ("order_id", "status", "tracking_id", "placed_on", "delivered_on")}
    return Order(**details, address=address, items=tuple(items))


def _units(line: Row, listed: Row | None) -> list[Item]:
    """An item for each unit, so that one of three can be returned. It may have left the catalogue since."""
    quantity = 1 if line["quantity"] is None else line["quantity"]
    if quantity % 1 or not 0 <= quantity <= MAX_QUANTITY:
        raise UnusableRowError(
            f"Order {line['order_id']} has a quantity that is not 0 to {MAX_QUANTITY} units."
        )
    item_id = line["item_id"]
    listed = listed or {"product_id": item_id, "name": f"item {item_id}", "options": None}
    item = Item(
        item_id=item_id,
        product_id=listed["product_id"],
        name=listed["name"],
        options=_options(listed["options"]),
        price=line["price"],
    )
    return [item] * int(quantity)


def _options(text: str | None) -> dict[str, str]:
    """From a JSON object, or from `size=M; color=green`. A value without a name is named by its place."""
    if text and text.startswith("{"):
        try:
            return {name: str(value) for name, value in json.loads(text).items()}
        except ValueError:
            raise UnusableRowError("An item's options are not valid JSON.") from None
    pairs = [option.rpartition("=") for option in (text or "").split(";") if option.strip()]
    return {name.strip() or f"option {n}": value.strip() for n, (name, _, value) in enumerate(pairs, 1)}
