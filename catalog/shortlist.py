"""Of a customer's many orders, those that a ticket can be about. Only these are then read whole."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from catalog.naming import mentioned
from catalog.rows import recent_since
from contracts.terms import Terms

FEW = 20
"""Up to this many orders are all read."""
LATEST = 8
_OF_EACH_KIND = 2
"""One would pass for the only such order. With two, the customer is asked which."""
_NO_DIGIT = re.compile(r"\D+")
_ENDING = re.compile(r"\bend(?:ing|s) (?:in |with )?(\d{3,30})\b", re.IGNORECASE)


@dataclass(slots=True)
class Outline:
    """As much of an order as is cheap to read for all of them."""

    order_id: str
    state: str
    """The same for orders that suit the same requests, such as all that were cancelled."""
    is_open: bool
    """It may not have been sent, something may be on its way there or back, or the outline lacks items."""
    days: list[date | None]
    """When it was placed, and then when anything of it arrived or came back."""
    codes: list[str | None]
    """Its tracking numbers."""
    items: list[tuple[str, str]]
    """Each item's product name, and what tells it from the product's other versions."""


def shortlist(orders: Sequence[Outline], text: str, terms: Terms) -> set[str]:
    """The latest, all that may be `recent`, and those that the text may name by a number or a product.

    The earliest too, or a model would take another for "my first order".
    """
    newest = sorted(orders, key=lambda it: it.days[0] or date.min, reverse=True)
    since = recent_since(terms)
    recent = [it for it in orders if max(filter(None, it.days), default=since) >= since]
    ends = (*newest[:LATEST], *[it for it in newest if it.days[0]][-1:])
    chosen = (*ends, *recent, *(it for it in orders if it.is_open), *_numbered(orders, text))
    return {it.order_id for it in (*chosen, *_of_each_kind(newest, text, by_state=not recent))}


def _numbered(orders: Sequence[Outline], text: str) -> Iterator[Outline]:
    """Only digits are compared, since people drop a number's letters, and space it as they like."""
    typed, endings = _NO_DIGIT.sub("", text), tuple(_ENDING.findall(text))
    for order in orders if typed else ():
        for code in filter(None, (order.order_id, *order.codes)):
            if code.endswith(endings) or ((digits := _NO_DIGIT.sub("", code)) and digits in typed):
                yield order


def _of_each_kind(newest: Sequence[Outline], text: str, *, by_state: bool) -> Iterator[Outline]:
    """By the items that are named. Where no order is recent, a request may pick one by its state alone."""
    named = mentioned(text, {name for order in newest for name, _ in order.items})
    kinds = defaultdict[object, list[Outline]](list)
    for order in newest:
        for item in {it for it in order.items if it[0] in named}:
            kinds[item, by_state and order.state].append(order)
        if by_state:
            kinds[order.state].append(order)
    for alike in kinds.values():
        yield from alike[:_OF_EACH_KIND]
