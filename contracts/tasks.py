"""Each worker's task, and its result."""

from contracts.accounts import Figure, PaymentMethod, Variant
from contracts.orders import Ledger, Order
from shortrein import Evidence, Frozen, Passage


class OrdersTask(Frozen):
    order_ids: tuple[str, ...]


class Orders(Frozen):
    by_id: dict[str, Order]
    """An order that is not the customer's is absent."""


class Payments(Frozen):
    ledgers: dict[str, Ledger]
    methods: dict[str, PaymentMethod]


class StockTask(Frozen):
    item_ids: tuple[str, ...]


class Stock(Frozen):
    variants: dict[str, Variant]
    """Every variant of the products that those items belong to."""


class PolicyTask(Frozen):
    questions: tuple[str, ...]


class Policies(Frozen):
    passages: dict[str, tuple[Passage, ...]]
    """By question, the best first. A question that the documents do not cover has none."""


class AccountTask(Frozen):
    totals: bool = False
    orders: bool = False
    wallet: bool = False


class Account(Frozen):
    figures: tuple[Figure, ...] = ()
    orders: tuple[Order, ...] = ()
    methods: tuple[PaymentMethod, ...] = ()


class ResearchTask(Frozen):
    question: str


class Research(Frozen):
    evidence: tuple[Evidence, ...]
