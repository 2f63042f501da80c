"""exchange_items and change_items: the same swap, after delivery and before shipping."""

from dataclasses import dataclass
from decimal import Decimal

from contracts.accounts import PaymentMethod, Variant
from contracts.actions import ChangeItems, Swap
from contracts.orders import Item
from flows.actions.facts import Facts
from flows.actions.refusals import Refusal, not_covered
from flows.wording import listed
from shortrein import Draft, Escalate, Proposal, say


@dataclass(frozen=True)
class Pair:
    old: Item
    new: Variant


def swap(action: Swap, facts: Facts) -> Proposal | Refusal | Escalate:
    lines, method = facts.lines(action.item_ids), facts.method(action.payment_method_id)
    if isinstance(lines, Escalate):
        return lines
    if isinstance(method, Escalate):
        return method
    pairs = _pairs([line.item for line in lines], action, facts)
    if not isinstance(pairs, list):
        return pairs

    difference = facts.terms.money(
        sum((pair.new.price - pair.old.price for pair in pairs), Decimal(0))
    ).amount
    if not facts.covers(method, difference):
        return not_covered(method, difference, facts)
    if -difference > facts.total_paid():
        return Escalate("odd_ledger", f"The ledger of {action.order_id} does not support this refund.")

    once = (f"the one change of items in {action.order_id}",)
    claims = once if isinstance(action, ChangeItems) else facts.claims(lines)
    settled = action.model_copy(
        update={"difference": difference, "payment_method_id": method.payment_method_id}
    )
    return _proposal(settled, pairs, method, facts).model_copy(update={"claims": claims})


def _pairs(items: list[Item], action: Swap, facts: Facts) -> list[Pair] | Refusal | Escalate:
    if len(items) != len(action.new_item_ids):
        return Escalate("invalid_action", "Each item needs exactly one replacement.")
    pairs = []
    for old, new_id in zip(items, action.new_item_ids, strict=True):
        new = facts.variants.get(new_id)
        if new is None or new.product_id != old.product_id:
            return Escalate("invalid_action", f"Item {new_id} is not a version of the {old.name}.")
        if new.item_id == old.item_id:
            return Escalate("invalid_action", f"The replacement for {old} is the very same item.")
        if not new.available:
            text = f"Sorry, we cannot swap your {old.name}: {new} is out of stock, so it is not available."
            text += f" Order {action.order_id} is unchanged."
            return Refusal(say(text, new.evidence(), facts.order.items_evidence()), ("same product",))
        pairs.append(Pair(old, new))
    return pairs


def _proposal(action: Swap, pairs: list[Pair], method: PaymentMethod, facts: Facts) -> Proposal:
    money, difference = facts.terms.money, action.difference or Decimal(0)
    size = money(abs(difference))
    if difference > 0:
        to_do, done = f"charge {size} to the {method}", f"We have charged {size} to your {method}."
    elif difference < 0:
        to_do, done = f"refund {size} to the {method}", f"We have refunded {size} to your {method}."
    else:
        to_do, done = "no money moves", "The price is the same."

    changes = listed([f"{pair.new} in place of {pair.old}" for pair in pairs])
    if isinstance(action, ChangeItems):
        verb, text = "Change", f"Order {action.order_id} now has {changes}. {done}"
    else:
        verb, text = "Exchange", f"Your exchange for order {action.order_id} is set up: {changes}. {done}"
    support = [*facts.support(method.payment_method_id), *(pair.new.evidence() for pair in pairs)]
    prices = [f"{p.old} at {money(p.old.price)} becomes {p.new} at {money(p.new.price)}" for p in pairs]
    return Proposal(
        action=action,
        summary=f"{verb} {listed([pair.old.name for pair in pairs])} in {action.order_id}; {to_do}.",
        workings=(*prices, f"Difference: {to_do}"),
        refund=size if difference < 0 else None,
        confirmation=Draft.of(say(text, *support, computed=(size.amount,))),
    )
