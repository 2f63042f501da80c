"""cancel_order"""

from contracts.actions import CancelOrder
from flows.actions.facts import Facts
from flows.wording import listed
from shortrein import Draft, Proposal, say


def cancel(action: CancelOrder, facts: Facts) -> Proposal:
    paid, money = facts.paid(), facts.terms.money
    total = money(facts.total_paid())
    text = f"Order {action.order_id} is cancelled."
    if paid:
        refunds = [f"{money(amount)} to your {facts.methods[method]}" for method, amount in paid.items()]
        text += f" We have refunded {listed(refunds)}."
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
