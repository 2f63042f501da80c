"""Of a customer's many orders, those that a ticket can be about. Only these are then read whole."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from catalog.naming import likeliest
from catalog.rows import recent_since
from contracts.terms import Terms

FEW = 20
"""Up to this many orders are all read."""
LATEST = 8
_MOST_PRODUCTS = 12
_OF_EACH_ITEM = 2
"""One would pass for the only order that holds the item. With two, the customer is asked which."""
_NO_DIGIT = re.compile(r"\D+")
_ENDING = re.compile(r"\bend(?:ing|s) (?:in |with )?(\d{3,30})\b", re.IGNORECASE)


@dataclass(slots=True)
class Outline:
    """As much of an order as is cheap to read for all of them."""

    order_id: str
    is_open: bool
    """It may not have been sent, or something may be on its way, there or back."""
    days: list[date | None]
    """When it was placed, and then when anything of it arrived or came back."""
    codes: list[str | None]
    """Its tracking numbers."""
    items: list[tuple[str, str]]
    """Each item's product name, and what tells it from the product's other versions."""


def shortlist(orders: Sequence[Outline], text: str, terms: Terms) -> set[str]:
    """The latest, all that may be `recent`, and those that the text may name by a number or a product."""
    newest = sorted(orders, key=lambda it: it.days[0] or date.min, reverse=True)
    since = recent_since(terms)
    current = (it for it in orders if it.is_open or max(filter(None, it.days), default=since) >= since)
    return {
        it.order_id for it in (*newest[:LATEST], *current, *_numbered(orders, text), *_holding(newest, text))
    }


def _numbered(orders: Sequence[Outline], text: str) -> Iterator[Outline]:
    """Only digits are compared, since people drop a number's letters, and space it as they like."""
    typed, endings = _NO_DIGIT.sub("", text), tuple(_ENDING.findall(text))
    for order in orders if typed else ():
        for code in filter(None, (order.order_id, *order.codes)):
            if code.endswith(endings) or ((digits := _NO_DIGIT.sub("", code)) and digits in typed):
                yield order


def _holding(newest: Sequence[Outline], text: str) -> Iterator[Outline]:
    holders = defaultdict(list)
    for order in newest:
        for item in set(order.items):
            holders[item].append(order)
    names = sorted({name for name, _ in holders})
    named = {names[place] for place in likeliest(text, names, _MOST_PRODUCTS)}
    for (name, _), orders in holders.items():
        if name in named:
            yield from orders[:_OF_EACH_ITEM]
