"""change_address"""

from contracts.actions import ChangeAddress
from contracts.orders import Address
from flows.actions.facts import Facts
from flows.actions.refusals import Refusal
from shortrein import Draft, Escalate, Proposal, say

LONGEST_FIELD = 120


def readdress(action: ChangeAddress, facts: Facts) -> Proposal | Refusal | Escalate:
    order = facts.order
    fields = {name: " ".join(value.split()) for name, value in action.address.model_dump().items()}
    address = Address(**{**fields, "country": fields["country"] or order.address.country})
    if missing := [name for name in ("address1", "city", "zip") if not fields[name]]:
        return Escalate("invalid_action", f"The new address has no {', '.join(missing)}.")
    if any(len(value) > LONGEST_FIELD for value in fields.values()):
        return Escalate("invalid_action", f"A line of an address has at most {LONGEST_FIELD} characters.")
    if str(address).casefold() == str(order.address).casefold():
        text = f"Order {order.order_id} is already addressed to {order.address}, so we have not changed it."
        return Refusal(say(text, order.address_evidence()))

    text = f"Order {order.order_id} will now go to {address}."
    return Proposal(
        action=action.model_copy(update={"address": address}),
        summary=f"Send {order.order_id} to {address}.",
        workings=(f"From: {order.address}", f"To: {address}"),
        confirmation=Draft.of(say(text, order.status_evidence(), computed=(address,))),
    )
