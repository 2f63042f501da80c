"""Small turns of phrase that replies share."""

import re
from collections.abc import Sequence

from contracts.orders import Order

_STANDING = {
    "pending": "is pending and has not shipped yet",
    "processed": "has been processed and is on its way",
    "delivered": "has been delivered",
    "cancelled": "has been cancelled",
    "return requested": "already has a return requested",
    "exchange requested": "already has an exchange requested",
    "pending (items modified)": "is pending, and its items have been changed once already",
}


_STATUS_WORDS = {
    "pending": r"pending|open|outstanding|unshipped|(?:not|n't) (?:\w+ ){0,2}(?:shipped|sent)|waiting to",
    "processed": r"process(?:ed|ing)|(?<!not )(?<!n't )(?<!un)(?<!been )(?<!yet )shipped|in transit"
    r"|on (?:the|their) way",
    "delivered": r"delivered|arrived|deliveries|received",
    "cancelled": r"cancell?ed",
}


def statuses_in(text: str, *, as_label: bool = False) -> list[str]:
    """The statuses that a text speaks of; `as_label`, only where one picks out orders: "my open order"."""
    after = r" (?:orders?|ones?|purchases?)\b" if as_label else r"\b"
    return [
        s for s, words in _STATUS_WORDS.items() if re.search(rf"\b(?:{words}){after}", text, re.IGNORECASE)
    ]


def standing(order: Order) -> str:
    """Finishes the sentence "The order ..."."""
    return _STANDING.get(order.status, f"is marked {order.status}")


def listed(words: Sequence[str], joint: str = "and") -> str:
    """a, b and c"""
    return f"{', '.join(words[:-1])} {joint} {words[-1]}" if len(words) > 1 else "".join(words)


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+(?=[A-Z])", text)
