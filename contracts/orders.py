"""An order, and its ledger of payments."""

from datetime import date
from decimal import Decimal
from typing import Literal

from pydantic import Field

from shortrein import Evidence, Frozen


class Address(Frozen):
    address1: str
    address2: str = ""
    city: str
    state: str = ""
    zip: str
    country: str = ""

    def __str__(self) -> str:
        parts = (self.address1, self.address2, self.city, f"{self.state} {self.zip}".strip(), self.country)
        return ", ".join(filter(None, parts))


class Item(Frozen):
    """One variant of a product. In an order, `price` is what was paid for it."""

    item_id: str
    product_id: str
    name: str
    options: dict[str, str]
    price: Decimal

    def __str__(self) -> str:
        return f"{self.name} ({', '.join(self.options.values())})" if self.options else self.name


class Order(Frozen):
    order_id: str
    status: str
    tracking_id: str | None = None
    address: Address
    items: tuple[Item, ...]
    placed_on: date | None = None
    delivered_on: date | None = None

    def status_evidence(self) -> Evidence:
        known = {
            "Placed": self.placed_on,
            "Delivered": self.delivered_on,
            "Tracking number": self.tracking_id,
        }
        details = "".join(f" {name}: {value}." for name, value in known.items() if value)
        return self._evidence("status", f"is {self.status}.{details}")

    def items_evidence(self) -> Evidence:
        return self._evidence(
            "items", f"holds {'; '.join(f'{item} at {item.price}' for item in self.items)}."
        )

    def address_evidence(self) -> Evidence:
        return self._evidence("address", f"is addressed to {self.address}.")

    def _evidence(self, topic: str, text: str) -> Evidence:
        at = self.delivered_on or self.placed_on
        return Evidence(
            source=f"order {self.order_id}", text=f"Order {self.order_id} {text}", at=at, topic=topic
        )


class Payment(Frozen):
    order_id: str
    kind: Literal["payment", "refund"]
    amount: Decimal = Field(ge=0)
    payment_method_id: str
    paid_on: date | None = None

    def evidence(self) -> Evidence:
        when = f" on {self.paid_on}" if self.paid_on else ""
        text = f"Order {self.order_id}: {self.kind} of {self.amount} with {self.payment_method_id}{when}."
        return Evidence(source=f"ledger {self.order_id}", text=text, at=self.paid_on)


class Ledger(Frozen):
    """Every payment and refund of one order, oldest first."""

    entries: tuple[Payment, ...]

    def net(self) -> dict[str, Decimal]:
        """What is still paid, by payment method; methods refunded in full are left out."""
        totals: dict[str, Decimal] = {}
        for entry in self.entries:
            signed = entry.amount if entry.kind == "payment" else -entry.amount
            totals[entry.payment_method_id] = totals.get(entry.payment_method_id, Decimal(0)) + signed
        return {method: total for method, total in totals.items() if total}
