"""The six actions. Amounts are left out of a request, and filled in by code from evidence."""

from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from contracts.orders import Address
from shortrein import Action


class CancelOrder(Action):
    kind: Literal["cancel_order"] = "cancel_order"
    order_id: str
    amount: Decimal | None = None


class ReturnItems(Action):
    kind: Literal["return_items"] = "return_items"
    order_id: str
    item_ids: tuple[str, ...] = Field(min_length=1)
    payment_method_id: str | None = None
    """Where the refund goes. A request without one means the original method."""
    amount: Decimal | None = None


class Swap(Action):
    order_id: str
    item_ids: tuple[str, ...] = Field(min_length=1)
    new_item_ids: tuple[str, ...]
    """Paired with `item_ids` by position."""
    payment_method_id: str | None = None
    difference: Decimal | None = None
    """What the customer pays; negative if they are refunded."""


class ExchangeItems(Swap):
    kind: Literal["exchange_items"] = "exchange_items"


class ChangeItems(Swap):
    kind: Literal["change_items"] = "change_items"


class ChangeAddress(Action):
    kind: Literal["change_address"] = "change_address"
    order_id: str
    address: Address


class ChangePayment(Action):
    kind: Literal["change_payment"] = "change_payment"
    order_id: str
    payment_method_id: str
    amount: Decimal | None = None


ShopAction = CancelOrder | ReturnItems | ExchangeItems | ChangeItems | ChangeAddress | ChangePayment

SHOP_ACTION = TypeAdapter[ShopAction](Annotated[ShopAction, Field(discriminator="kind")])

REQUIRED_STATUS = {
    "cancel_order": "pending",
    "return_items": "delivered",
    "exchange_items": "delivered",
    "change_items": "pending",
    "change_address": "pending",
    "change_payment": "pending",
}
