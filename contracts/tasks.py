"""Each worker's task, and its result. `FromSlot` and `FromWords` say how a task follows from a request."""

from collections.abc import Sequence
from typing import Annotated

from contracts.orders import Order
from contracts.payments import Figure, Ledger, PaymentMethod
from contracts.products import Variant
from shortrein import Evidence, FromSlot, FromWords, Frozen, Omitted, Passage, Record


class OrdersTask(Frozen):
    order_ids: Annotated[tuple[str, ...], FromSlot("order")]


class Orders(Frozen):
    by_id: dict[str, Order]
    """An order that is not the customer's is absent."""


class Payments(Frozen):
    ledgers: dict[str, Ledger]
    methods: dict[str, PaymentMethod]


class StockTask(Frozen):
    item_ids: Annotated[tuple[str, ...], FromSlot("items")] = ()
    variant_ids: Annotated[tuple[str, ...], FromSlot("variants")] = ()
    words: Annotated[str, FromWords()] = ""
    """What to search the catalogue for, where there are no ids."""


class Stock(Frozen):
    variants: tuple[Variant, ...]
    """Every version of each product."""


class PolicyTask(Frozen):
    questions: Annotated[tuple[str, ...], FromSlot("questions")]


class Policies(Frozen):
    answers: dict[str, Passage]
    """By question. One that the documents do not answer is absent."""


class AccountTask(Frozen):
    """It needs nothing but the sender."""


class Account(Frozen):
    orders: tuple[Order, ...] = ()
    """Of a customer with many, only those that the ticket can be about."""
    methods: tuple[PaymentMethod, ...] = ()
    omitted: Omitted | None = None


class Entry(Record):
    """Something in a reviewer's panel, in a person's words."""

    heading: str
    lines: tuple[str, ...] = ()

    def facts(self) -> Sequence[Evidence]:
        return [Evidence(source=self.heading, text=text) for text in (self.heading, *self.lines)]


class Overview(Frozen):
    orders: tuple[Entry, ...]
    payment_methods: tuple[Entry, ...]


class Totals(Frozen):
    figures: tuple[Figure, ...]


class ResearchTask(Frozen):
    question: Annotated[str, FromWords()]


class Research(Frozen):
    evidence: tuple[Evidence, ...]
