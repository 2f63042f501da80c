"""Which orders a wish is about: by id, by what they hold, or because only one could be meant."""

import re
from collections.abc import Sequence

from contracts.categories import Category, Intent
from contracts.orders import Order
from flows.checking import candidates
from flows.clarifying import MOST_CHOICES, which_order
from flows.matching.naming import GENERAL, phrases
from flows.matching.options import values_in
from flows.matching.order_ids import typed_in
from flows.matching.products import NOUN, mentions
from flows.reading.cues import pattern
from flows.reading.wishes import Wish, not_understood
from flows.wording import statuses_in
from shortrein import Ask, Escalate

_PASSED_OVER = re.compile(
    r"\b(?:not|keep\w*|leave|except|instead of|rather than|other than|duplicate of|copy of|same \w+ as|as on"
    r"|unlike)"
    r"(?: (?:my|the|for|on|other|order|one))*\W{0,3}$",
    re.IGNORECASE,
)
_SEVERAL = pattern(r"both|them|these|those|each|all|orders|they")
_EVERY_ORDER = pattern(
    r"(?:both|all|each|every)(?: (?:of|my|the|two|three|\w+ed|pending|open))* orders?|my (?:\w+ )?orders"
)
_A_CHOICE = pattern(r"one of|either|whichever|(?<=\d) or")
_LATEST = pattern(r"(?:last|latest|most recent|newest) (?:order|purchase|one)")
_THE_OTHER = pattern(r"(?:the|my) other(?: order| one)?")
_OBJECT = re.compile(r"(?:cancel|stop|where is|where's|status of|for|with|on|of) \w+ $", re.IGNORECASE)


def orders_meant(
    wish: Wish, backdrop: Sequence[str], orders: Sequence[Order]
) -> list[Order] | Ask | Escalate:
    """`backdrop` is the subject and then the earlier mail: they may name an order, never make a request."""
    if typed := _typed(wish.text, orders):
        if len(typed) > 1 and _A_CHOICE.search(wish.text):
            return which_order(wish.intent, typed)
        return _with_products(typed, wish, orders)

    tiers = ["\n".join(wish.around), "\n".join(wish.elsewhere), *backdrop]
    nearby = next(filter(None, (_typed(tier, orders) for tier in tiers)), [])
    if _THE_OTHER.search(wish.text) and nearby and not _holding(wish.text, orders) and len(nearby) == 1:
        return which_order(wish.intent, candidates(wish.intent, orders))
    if _holding(wish.text, orders):
        if _holding(wish.text, nearby):
            return _by_products(wish.intent, wish.text, nearby)
        if not nearby or _typed(tiers[1], orders):
            return _by_products(wish.intent, wish.text, orders)
        return _with_products(nearby, wish, orders)

    for tier in tiers:
        if typed := _typed(tier, orders):
            several = _SEVERAL.search(wish.text) and not _A_CHOICE.search(wish.text)
            return typed if len(typed) == 1 or several else which_order(wish.intent, typed)
        if _holding(tier, orders) and not (nearby and (_holding(tier, nearby) or not wish.elsewhere)):
            found = _by_products(wish.intent, tier, orders, one=True)
            if isinstance(found, list) and found[0] not in candidates(wish.intent, orders) and not nearby:
                return which_order(wish.intent, candidates(wish.intent, orders))
            return found
    return _implied(wish, orders)


def _typed(text: str, orders: Sequence[Order]) -> list[Order]:
    found = [typed.order for typed in typed_in(text, orders) if not _PASSED_OVER.search(text[: typed.start])]
    return list({order.order_id: order for order in found}.values())


def _holding(text: str, orders: Sequence[Order]) -> list[list[Order]]:
    """For each product that the text names, the orders that hold it."""
    named = mentions(text, [item for order in orders for item in order.items])
    named = [mention for mention in named if not _PASSED_OVER.search(text[: mention.start])]
    named = [mention for mention in named if mention.strength >= NOUN] or named
    return [[order for order in orders if mention.among(order.items)] for mention in named]


def _with_products(typed: list[Order], wish: Wish, orders: Sequence[Order]) -> list[Order] | Escalate:
    """An action must not also name a product that belongs to some other order."""
    if wish.intent.category is Category.ACTION_REQUIRED:
        inside = mentions(wish.text, [item for order in typed for item in order.items])
        for mention in mentions(wish.text, [item for order in orders for item in order.items]):
            excused = any(own.start < mention.end and mention.start < own.end for own in inside)
            if (
                mention.strength >= NOUN
                and not excused
                and not _PASSED_OVER.search(wish.text[: mention.start])
            ):
                return not_understood(f"The {min(mention.names)} is not in the order that it names.")
    return typed


def _by_products(
    intent: Intent, text: str, orders: Sequence[Order], *, one: bool = False
) -> list[Order] | Ask:
    holders = _holding(text, orders)
    common = [order for order in orders if all(order in holder for holder in holders)]
    if one and not common:
        common = [order for order in orders if any(order in holder for holder in holders)]
    meant: list[Order] = []
    for holder in [common] if common else holders:
        narrowed = _narrowed(intent, text, holder)
        if len(narrowed) > 1:
            return narrowed if _EVERY_ORDER.search(text) else which_order(intent, narrowed)
        meant += [order for order in narrowed if order not in meant]
    return meant


def _narrowed(intent: Intent, text: str, orders: Sequence[Order]) -> list[Order]:
    """By a status that it names, by what can still be done, and by the options that it gives."""
    orders = [order for order in orders if order.status in statuses_in(text, as_label=True)] or orders
    orders = candidates(intent, orders)
    named = mentions(text, [item for order in orders for item in order.items])
    items = [item for order in orders for mention in named for item in mention.among(order.items)]
    said = {(one.option, one.value) for one in values_in(text, items)} if intent is not Intent.SWAP else set()
    fitting = [o for o in orders if any(item in items and said <= item.options.items() for item in o.items)]
    return fitting or orders


def _implied(wish: Wish, orders: Sequence[Order]) -> list[Order] | Ask:
    possible = _narrowed(wish.intent, wish.text, orders)
    miscounted = len(possible) != 2 and re.search(r"\bboth\b", wish.text, re.IGNORECASE)
    if _EVERY_ORDER.search(wish.text) and len(possible) <= MOST_CHOICES and not miscounted:
        return possible
    if _LATEST.search(wish.text) and len(orders) > 1:
        if not all(order.placed_on for order in orders):
            return which_order(wish.intent, possible)
        return [max(orders, key=lambda order: str(order.placed_on))]
    acts = wish.intent.category is Category.ACTION_REQUIRED
    if len(possible) == 1 and not (acts and _names_an_unknown_product(wish.text)):
        return possible
    return which_order(wish.intent, possible)


def _names_an_unknown_product(text: str) -> bool:
    return any(
        _OBJECT.search(text[: phrase[0].start]) and not any(word.stem in GENERAL for word in phrase)
        for phrase in phrases(text)
    )
