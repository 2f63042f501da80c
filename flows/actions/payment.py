"""change_payment"""

from contracts.actions import ChangePayment
from flows.actions.facts import Facts
from flows.actions.refusals import Refusal, not_covered
from flows.wording import listed
from shortrein import Draft, Escalate, Proposal, say


def repay(action: ChangePayment, facts: Facts) -> Proposal | Refusal | Escalate:
    method, paid, money = facts.method(action.payment_method_id), facts.paid(), facts.terms.money
    if isinstance(method, Escalate):
        return method
    if not paid:
        return Escalate("odd_ledger", f"Nothing is paid on {action.order_id}, so there is nothing to move.")
    if set(paid) == {method.payment_method_id}:
        text = f"Order {action.order_id} is already paid with your {method}, so we have not changed it."
        return Refusal(say(text, *facts.support(*paid)))
    total = money(facts.total_paid())
    if not facts.covers(method, total.amount - paid.get(method.payment_method_id, 0)):
        return not_covered(method, total.amount, facts)

    refunds = [f"{money(amount)} to your {facts.methods[old]}" for old, amount in paid.items()]
    text = f"Order {action.order_id} is now paid with your {method}, which we have charged {total}."
    text += f" We have refunded {listed(refunds)}."
    support = facts.support(method.payment_method_id, *paid)
    back = [f"{money(amount)} back to the {facts.methods[old]}" for old, amount in paid.items()]
    return Proposal(
        action=action.model_copy(update={"amount": total.amount}),
        summary=f"Move the {total} for {action.order_id} to the {method}.",
        workings=(f"{total} charged to the {method}", *back),
        refund=total,
        claims=(f"the change of payment after entry {len(facts.ledger.entries)} of {action.order_id}",),
        confirmation=Draft.of(say(text, *support, computed=(total.amount, *paid.values()))),
    )
