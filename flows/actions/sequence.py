"""Several actions in one ticket: which can stand together, and which goes first."""

from collections import defaultdict
from collections.abc import Sequence

from contracts.actions import ChangeItems, ChangePayment, ShopAction
from flows.wording import listed
from shortrein import Escalate

_COMPATIBLE = {"change_address", "change_payment", "change_items"}


def in_sequence(actions: Sequence[ShopAction]) -> list[ShopAction] | Escalate:
    """A change of items locks its order, so it goes last, and is settled with the order's new method."""
    kinds = defaultdict(list)
    for action in actions:
        kinds[action.order_id].append(action.kind)
    for order_id, wanted in kinds.items():
        if len(wanted) > 1 and (len(set(wanted)) < len(wanted) or not set(wanted) <= _COMPATIBLE):
            return Escalate("conflict", f"{listed(wanted)} cannot all be done to {order_id}.")

    new_methods = {a.order_id: a.payment_method_id for a in actions if isinstance(a, ChangePayment)}
    last: list[ShopAction] = [
        a.model_copy(update={"payment_method_id": a.payment_method_id or new_methods.get(a.order_id)})
        for a in actions
        if isinstance(a, ChangeItems)
    ]
    return [action for action in actions if not isinstance(action, ChangeItems)] + last
