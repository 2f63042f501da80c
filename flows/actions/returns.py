"""return_items"""

from decimal import Decimal

from contracts.accounts import PaymentMethod
from contracts.actions import ReturnItems
from flows.actions.facts import Facts
from flows.actions.refusals import Refusal
from flows.wording import listed
from shortrein import Draft, Escalate, Proposal, say


def take_back(action: ReturnItems, facts: Facts) -> Proposal | Refusal | Escalate:
    lines, method = facts.lines(action.item_ids), facts.method(action.payment_method_id)
    if isinstance(lines, Escalate):
        return lines
    if isinstance(method, Escalate):
        return method
    if not method.is_gift_card and method.payment_method_id not in facts.paid():
        return _elsewhere(method, facts)

    money = facts.terms.money
    total = money(sum((line.item.price for line in lines), Decimal(0)))
    refundable = facts.total_paid() if method.is_gift_card else facts.paid()[method.payment_method_id]
    if total.amount > refundable:
        reason = f"The items cost {total}, and the ledger of {action.order_id} holds {money(refundable)}."
        return Escalate("odd_ledger", reason)

    names = listed([line.item.name for line in lines])
    text = f"Your return from order {action.order_id} is set up: {names}."
    text += f" We have refunded {total} to your {method}."
    prices = [f"{line.item}: {money(line.item.price)}" for line in lines]
    return Proposal(
        action=action.model_copy(
            update={"amount": total.amount, "payment_method_id": method.payment_method_id}
        ),
        summary=f"Take back {names} from {action.order_id} and refund {total}.",
        workings=(*prices, f"{total} to the {method}"),
        refund=total,
        claims=facts.claims(lines),
        confirmation=Draft.of(say(text, *facts.support(method.payment_method_id), computed=(total.amount,))),
    )


def _elsewhere(method: PaymentMethod, facts: Facts) -> Refusal:
    originals = listed([str(facts.methods[paid]) for paid in facts.paid()], "or") or "payment method"
    text = (
        f"Sorry, we cannot refund order {facts.order.order_id} to your {method}. A refund can go only to the"
        f" original {originals}, or to a gift card on your account."
        " Tell us which you prefer and we will set up the return."
    )
    said = say(text, *facts.support(method.payment_method_id, *facts.paid()))
    return Refusal(said, ("refund", "original"))
