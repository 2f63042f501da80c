"""The one question that we ask when a request leaves something open."""

from collections.abc import Sequence

from contracts.accounts import PaymentMethod, Variant
from contracts.categories import Intent
from contracts.orders import Item, Order
from flows.wording import listed
from shortrein import Ask, Draft, Evidence, say

MOST_CHOICES = 8

WHICH_ORDER = "Which order"
WHICH_ITEMS = "Which items"
WHICH_VERSION = "Which version"
WHICH_METHOD = "Which payment method"
WHICH_ADDRESS = "What is the full new address"
OPENINGS = (WHICH_ORDER, WHICH_ITEMS, WHICH_VERSION, WHICH_METHOD, WHICH_ADDRESS)
"""How a follow-up knows which question it answers."""

_PURPOSE = {
    Intent.CANCEL: "would you like to cancel",
    Intent.RETURN: "is the return from",
    Intent.SWAP: "is the item to swap in",
    Intent.CHANGE_ADDRESS: "should go to the new address",
    Intent.CHANGE_PAYMENT: "would you like to pay for differently",
}


def which_order(intent: Intent, orders: Sequence[Order]) -> Ask:
    question = f"{WHICH_ORDER} {_PURPOSE.get(intent, 'do you mean')}?"
    if not 0 < len(orders) <= MOST_CHOICES:
        return Ask(Draft.of(say(f"{question} Please reply with its number.")))
    choices = [f"{order.order_id} ({order.status}): {_gist(order)}" for order in orders]
    return _choose(question, choices, [order.items_evidence() for order in orders])


def which_items(intent: Intent, order: Order, items: Sequence[Item] = ()) -> Ask:
    verb = "return" if intent is Intent.RETURN else "swap"
    question = f"{WHICH_ITEMS} from order {order.order_id} would you like to {verb}?"
    return _choose(question, [str(item) for item in items or order.items], [order.items_evidence()])


def which_version(item: Item, order: Order, versions: Sequence[Variant]) -> Ask:
    offered = [v for v in versions if v.available and v.item_id != item.item_id][:MOST_CHOICES]
    question = f"{WHICH_VERSION} would you like in place of your {item} from order {order.order_id}?"
    support = [order.items_evidence(), *(version.evidence() for version in offered)]
    return _choose(question, [str(version) for version in offered], support)


def which_method(order: Order, methods: Sequence[PaymentMethod]) -> Ask:
    question = f"{WHICH_METHOD} on your account should we use for order {order.order_id}?"
    support = [order.status_evidence(), *(method.evidence() for method in methods)]
    return _choose(question, [str(method) for method in methods], support)


def which_address(order: Order) -> Ask:
    question = f"{WHICH_ADDRESS} for order {order.order_id}? We need the street, city, state and postal code."
    return _choose(question, [], [order.status_evidence()])


def _choose(question: str, choices: Sequence[str], support: Sequence[Evidence]) -> Ask:
    return Ask(Draft.of(say(question + "".join(f"\n- {choice}" for choice in choices), *support)))


def _gist(order: Order) -> str:
    names = list(dict.fromkeys(item.name for item in order.items))
    return listed(names if len(names) <= 3 else [*names[:3], "more"])
