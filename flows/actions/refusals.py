"""Why a request cannot be met, in words for the customer."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from contracts.accounts import PaymentMethod
from contracts.actions import REQUIRED_STATUS
from flows.actions.facts import Facts
from flows.wording import sentences, standing
from shortrein import Passage, Statement, say

RULES = {
    "cancel_order": "When can an order be cancelled?",
    "return_items": "When can a delivered order be returned, and where does the refund go?",
    "exchange_items": "When can a delivered item be exchanged, and for what?",
    "change_items": "When can an item in a pending order be changed for another of the same product?",
    "change_address": "When can the address of a pending order be changed?",
    "change_payment": "When can the payment method of a pending order be changed, or a gift card pay?",
}
"""What to ask the policies about each action, so that a refusal can cite the rule."""

_DEEDS = {
    "cancel_order": ("cancel order", "cancel"),
    "return_items": ("take a return from order", "return"),
    "exchange_items": ("exchange items from order", "exchang"),
    "change_items": ("change the items in order", "item"),
    "change_address": ("change the address of order", "address"),
    "change_payment": ("change the payment method of order", "payment"),
}


@dataclass(frozen=True)
class Refusal:
    said: Statement
    rule_words: tuple[str, ...] = ()
    """A sentence of policy that holds all of these states the rule."""

    def citing(self, passages: Sequence[Passage]) -> Statement:
        """The reason, with the rule behind it if the shop's policies state one."""
        for passage in passages if self.rule_words else ():
            for sentence in sentences(passage.text):
                if all(word in sentence.lower() for word in self.rule_words):
                    citations = (*self.said.citations, passage.evidence().cite(sentence))
                    return self.said.model_copy(update={"citations": citations})
        return self.said


def wrong_status(kind: str, facts: Facts) -> Refusal | None:
    order, needed, (deed, rule_word) = facts.order, REQUIRED_STATUS[kind], _DEEDS[kind]
    if order.status == needed:
        return None
    when = "while an order is pending" if needed == "pending" else "once an order has been delivered"
    text = f"Sorry, we cannot {deed} {order.order_id}: it {standing(order)}."
    if order.status in ("pending", "processed", "delivered"):
        text += f" That is possible only {when}."
    if (kind, order.status) == ("return_items", "pending"):
        text += " If you would like to cancel it instead, just tell us."
    return Refusal(say(text, order.status_evidence()), (rule_word, needed))


def too_late(kind: str, facts: Facts) -> Refusal | None:
    order, days = facts.order, facts.terms.return_days
    if REQUIRED_STATUS[kind] != "delivered" or order.delivered_on is None:
        return None
    if facts.terms.today() <= (last := order.delivered_on + timedelta(days)):
        return None
    deed, rule_word = _DEEDS[kind]
    text = f"Sorry, we cannot {deed} {order.order_id}: it arrived on {order.delivered_on},"
    text += f" and the {days} days for that ended on {last}."
    return Refusal(say(text, order.status_evidence(), computed=(days, last)), (rule_word, f"{days} days"))


def not_covered(card: PaymentMethod, amount: Decimal, facts: Facts) -> Refusal:
    money = facts.terms.money
    besides = " as well as your other request" if facts.charged.get(card.payment_method_id) else ""
    text = (
        f"Sorry, your gift card cannot pay for this: its balance of {money(card.balance or 0)} does not cover"
        f" {money(amount)}{besides}. Order {facts.order.order_id} is unchanged."
        " Tell us if you would like to use another payment method."
    )
    said = say(text, *facts.support(card.payment_method_id), computed=(amount, card.balance or 0))
    return Refusal(said, ("gift card", "balance"))
