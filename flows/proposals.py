"""Eligibility and amounts, computed from evidence. A request that cannot be met becomes a reason why."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from contracts.accounts import PaymentMethod
from contracts.actions import REQUIRED_STATUS, CancelOrder, ReturnItems, ShopAction
from contracts.orders import Ledger, Order
from contracts.terms import Terms
from shortrein import Draft, Escalate, Evidence, Findings, Proposal, Statement, say
from workers.order_lookup import order_lookup
from workers.payment_lookup import payment_lookup


@dataclass(frozen=True)
class Facts:
    order: Order
    ledger: Ledger
    methods: dict[str, PaymentMethod]
    terms: Terms

    def support(self, *methods: str) -> list[Evidence]:
        paid = [entry.evidence() for entry in self.ledger.entries]
        return [self.order.items_evidence(), *paid, *(self.methods[method].evidence() for method in methods)]


def propose(action: ShopAction, findings: Findings, terms: Terms) -> Proposal | Statement | Escalate:
    orders, payments = findings.of(order_lookup), findings.of(payment_lookup)
    if not orders or not payments or action.order_id not in orders.by_id:
        return Escalate("foreign_order", f"{action.order_id} is not on this customer's account.")
    order = orders.by_id[action.order_id]
    if order.status != (needed := REQUIRED_STATUS[action.kind]):
        text = f"Sorry, we cannot: order {order.order_id} is {order.status}, and would have to be {needed}."
        return say(text, order.status_evidence())
    facts = Facts(order, payments.ledgers[order.order_id], payments.methods, terms)
    if any(amount < 0 for amount in facts.ledger.net().values()):
        return Escalate("odd_ledger", f"The ledger of {order.order_id} shows more refunded than paid.")
    match action:
        case CancelOrder():
            return _cancel(action, facts)
        case ReturnItems():
            return _return(action, facts)
    return Escalate("not_understood", f"{action.kind} needs a person.")


def _cancel(action: CancelOrder, facts: Facts) -> Proposal:
    paid, money = facts.ledger.net(), facts.terms.money
    total = money(sum(paid.values(), Decimal(0)))
    refunds = [f"{money(amount)} to your {facts.methods[method]}" for method, amount in paid.items()]
    text = f"Order {action.order_id} is cancelled." + (
        f" We have refunded {' and '.join(refunds)}." * bool(refunds)
    )
    return Proposal(
        action=action.model_copy(update={"amount": total.amount}),
        summary=f"Cancel {action.order_id} and refund {total}.",
        workings=tuple(
            f"{money(amount)} back to the {facts.methods[method]}" for method, amount in paid.items()
        ),
        refund=total,
        claims=(f"the cancellation of {action.order_id}",),
        confirmation=Draft.of(say(text, *facts.support(*paid), computed=tuple(paid.values()))),
    )


def _return(action: ReturnItems, facts: Facts) -> Proposal | Statement | Escalate:
    order, terms, paid = facts.order, facts.terms, facts.ledger.net()
    if order.delivered_on and terms.today() > (last := order.delivered_on + timedelta(terms.return_days)):
        text = f"Sorry, order {order.order_id} arrived on {order.delivered_on}; returns closed on {last}."
        return say(text, order.status_evidence(), computed=(last,))
    wanted, items, claims = Counter(action.item_ids), [], []
    for line, item in enumerate(order.items, 1):
        if wanted[item.item_id]:
            wanted[item.item_id] -= 1
            items.append(item)
            claims.append(f"line {line} of {order.order_id}")
    total = terms.money(sum((item.price for item in items), Decimal(0)))
    if +wanted or len(paid) != 1 or total.amount > sum(paid.values()):
        return Escalate(
            "odd_ledger", f"The items and payments of {order.order_id} do not support this refund."
        )
    (method,) = paid
    names = ", ".join(item.name for item in items)
    text = f"Your return from order {order.order_id} is set up: {names}."
    text += f" We have refunded {total} to your {facts.methods[method]}."
    return Proposal(
        action=action.model_copy(update={"amount": total.amount, "payment_method_id": method}),
        summary=f"Take back {names} from {order.order_id} and refund {total}.",
        workings=(
            *(f"{item}: {terms.money(item.price)}" for item in items),
            f"{total} to the {facts.methods[method]}",
        ),
        refund=total,
        claims=tuple(claims),
        confirmation=Draft.of(say(text, *facts.support(method), computed=(total.amount,))),
    )
