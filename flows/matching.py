"""Matching a customer's words to their own orders and items."""

import re
from collections.abc import Sequence

from contracts.orders import Item, Order

_EXCEPT = re.compile(r"\b(?:except|but the|apart from|other than|keep(?:ing)?)\b([^.!?]*)", re.I)
_EVERYTHING = re.compile(r"\b(everything|every item|all|whole|entire|the lot|both)\b", re.I)


def typed_numbers(text: str) -> list[str]:
    """The digits of whatever looks like an order id."""
    return list(dict.fromkeys(re.findall(r"(?<![\w.$])#?[a-z]?[ -]?(\d{6,8})\b", text, re.I)))


def order_numbered(digits: str, orders: Sequence[Order]) -> Order | None:
    return next((order for order in orders if re.sub(r"\D", "", order.order_id) == digits), None)


def items_named(text: str, items: Sequence[Item]) -> list[Item]:
    """By the whole name, or else by its last word: "the kettle"."""

    def says(name: str) -> bool:
        return bool(re.search(rf"\b{re.escape(name.lower().rstrip('s'))}s?\b", text.lower()))

    whole = [item for item in items if says(item.name)]
    nouns = {item.name.split()[-1] for item in whole}
    return whole + [
        item for item in items if item.name.split()[-1] not in nouns and says(item.name.split()[-1])
    ]


def items_meant(text: str, order: Order) -> list[Item] | None:
    """The items that a request covers; None if the words leave it open."""
    kept = items_named(" ".join(_EXCEPT.findall(text)), order.items)
    named = [item for item in items_named(text, order.items) if item not in kept]
    if len({item.name.split()[-1] for item in named}) < len(named):
        return None
    if named:
        return named
    if _EVERYTHING.search(text) or len(order.items) == 1:
        return [item for item in order.items if item not in kept] or None
    return None
