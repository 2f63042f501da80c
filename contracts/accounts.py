"""What is linked to a customer, and their totals."""

from decimal import Decimal
from typing import Literal

from contracts.orders import Item
from shortrein import Evidence, Frozen


class PaymentMethod(Frozen):
    payment_method_id: str
    kind: str
    brand: str | None = None
    last_four: str | None = None
    balance: Decimal | None = None

    @property
    def is_gift_card(self) -> bool:
        return self.kind == "gift_card"

    def __str__(self) -> str:
        if self.last_four:
            return f"{(self.brand or 'card').title()} ending in {self.last_four}"
        return "PayPal account" if self.kind == "paypal" else self.kind.replace("_", " ")

    def evidence(self) -> Evidence:
        balance = "" if self.balance is None else f", with a balance of {self.balance}"
        return Evidence(source="payment methods", text=f"{self.payment_method_id} is a {self}{balance}.")


class Variant(Item):
    """An item as the catalogue lists it today."""

    available: bool

    def evidence(self) -> Evidence:
        stock = "in stock" if self.available else "out of stock"
        return Evidence(source=f"item {self.item_id}", text=f"{self} costs {self.price} and is {stock}.")


Measure = Literal["orders", "paid", "refunded"]


class Figure(Frozen):
    measure: Measure
    value: Decimal
    status: str | None = None
    """The orders that it covers; all of them, if None."""

    def evidence(self) -> Evidence:
        covered = f"{self.status} orders" if self.status else "all orders"
        what = "Count" if self.measure == "orders" else f"Total {self.measure}"
        return Evidence(source="account totals", text=f"{what}, over {covered}: {self.value}.")
