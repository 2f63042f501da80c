"""What every action is worked out from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from contracts.accounts import PaymentMethod, Variant
from contracts.orders import Item, Ledger, Order
from contracts.terms import Terms
from shortrein import Escalate, Evidence


@dataclass(frozen=True)
class Line:
    number: int
    item: Item


@dataclass(frozen=True)
class Facts:
    order: Order
    ledger: Ledger
    methods: Mapping[str, PaymentMethod]
    variants: Mapping[str, Variant]
    terms: Terms
    charged: Mapping[str, Decimal]
    """What earlier actions in the same ticket take from each payment method."""

    def paid(self) -> dict[str, Decimal]:
        """What is still paid, by method."""
        return self.ledger.net()

    def total_paid(self) -> Decimal:
        return sum(self.paid().values(), Decimal(0))

    def method(self, named: str | None) -> PaymentMethod | Escalate:
        """The method that was named, or else the one that paid."""
        if named is not None:
            stranger = Escalate("invalid_action", f"{named} is not one of the customer's payment methods.")
            return self.methods.get(named, stranger)
        if len(paid := list(self.paid())) != 1:
            return Escalate("odd_ledger", f"{self.order.order_id} was not paid with exactly one method.")
        return self.methods[paid[0]]

    def covers(self, method: PaymentMethod, amount: Decimal) -> bool:
        left = (method.balance or 0) - self.charged.get(method.payment_method_id, 0)
        return not method.is_gift_card or amount <= max(left, 0)

    def lines(self, item_ids: Sequence[str]) -> list[Line] | Escalate:
        """A different line of the order for each id, in the same sequence."""
        free = [Line(number, item) for number, item in enumerate(self.order.items, 1)]
        if extra := Counter(item_ids) - Counter(line.item.item_id for line in free):
            reason = f"{self.order.order_id} does not hold item {', '.join(extra)}, or not that many."
            return Escalate("invalid_action", reason)
        taken = []
        for item_id in item_ids:
            taken.append(next(line for line in free if line.item.item_id == item_id))
            free.remove(taken[-1])
        return taken

    def claims(self, lines: Sequence[Line]) -> tuple[str, ...]:
        return tuple(f"line {line.number} of {self.order.order_id}" for line in lines)

    def support(self, *method_ids: str) -> list[Evidence]:
        entries = [entry.evidence() for entry in self.ledger.entries]
        methods = [self.methods[method_id].evidence() for method_id in method_ids]
        return [self.order.items_evidence(), *entries, *methods]
