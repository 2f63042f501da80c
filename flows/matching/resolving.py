"""From a wish to requests that hold ids, or to the question that would settle them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

from contracts.categories import Category, Intent
from contracts.orders import Order
from flows import clarifying
from flows.checking import OPEN_TO
from flows.holdings import Holdings
from flows.matching.addresses import addresses_in, without_addresses
from flows.matching.items import Words, items_meant
from flows.matching.methods import methods_named
from flows.matching.naming import Likeness, in_catalogue_words
from flows.matching.order_ids import typed_in, without_ids
from flows.matching.orders import orders_meant
from flows.matching.products import NOUN, mentions
from flows.matching.swaps import about_the_old, replacements
from flows.reading.cues import pattern
from flows.reading.wishes import Wish, not_understood
from flows.requests import Request
from shortrein import Ask, Escalate

_PROFILE = pattern(r"default|profile|future orders|(?:on|in|and) my account|account address|billing")
_PART_OF_IT = pattern(
    r"(?:just|only) the|from (?:my |the |this )?order|part of|one of the|the rest|except|other items?"
)
_NEVER_CAME = pattern(
    r"(?:never|not|n't|havent|hasnt) (?:\w+ ){0,2}(?:arrived?|received?|got|came|come|turned up|shown up"
    r"|here)",
    r"nothing (?:has )?(?:arrived|came|here)|no sign|missing",
)


@dataclass(frozen=True)
class Setting:
    """What a wish is matched in."""

    holdings: Holdings
    text: str
    """The whole message, with its line breaks."""
    subject: str
    earlier: str
    """Quoted mail and earlier turns."""
    likeness: Likeness | None
    paid_with: Callable[[str], set[str]]
    """The ids of the methods that paid for an order. It reads the ledger, so ask only if it matters."""


def resolve(wish: Wish, setting: Setting) -> list[Request] | Ask | Escalate:
    if (
        wish.intent.category in (Category.POLICY_QUESTION, Category.ACCOUNT_QUESTION)
        or not setting.holdings.orders
    ):
        return [
            Request(intent=wish.intent, text=wish.question if wish.intent is Intent.POLICY else wish.text)
        ]
    if wish.intent is Intent.CHANGE_ADDRESS and _PROFILE.search(wish.text):
        return Escalate("unknown", "It asks to change the address on the account, not only on an order.")
    plain, subject = _in_plain_words(wish, setting)
    pointing = plain
    if answer := wish.answers.get(clarifying.WHICH_ORDER):
        pointing = Wish(wish.intent, (answer,))
    orders = orders_meant(pointing, [] if answer else [subject, setting.earlier], setting.holdings.orders)
    if not isinstance(orders, list):
        return orders
    requests = []
    for order in orders:
        request = _about(order, plain, wish, replace(setting, subject=subject), orders)
        if not isinstance(request, Request):
            return request
        requests.append(request)
    return requests


def _in_plain_words(wish: Wish, setting: Setting) -> tuple[Wish, str]:
    """Products under their catalogue names, and addresses out of the way."""
    orders = setting.holdings.orders
    typed = [typed.order for typed in typed_in(f"{setting.subject}\n{setting.text}", orders)]
    items = [item for order in orders for item in order.items]
    needs_names = not typed or wish.intent in (Intent.RETURN, Intent.SWAP)

    def plain(text: str, likeness: Likeness | None) -> str:
        return in_catalogue_words(without_addresses(text), items, likeness if needs_names else None)

    said = tuple(plain(clause, setting.likeness) for clause in wish.said)
    remarks = None if mentions("\n".join(said), items) else setting.likeness
    around = tuple(plain(clause, remarks) for clause in wish.around)
    elsewhere = tuple(map(without_addresses, wish.elsewhere))
    return replace(wish, said=said, around=around, elsewhere=elsewhere), plain(setting.subject, remarks)


def _about(
    order: Order, plain: Wish, wish: Wish, setting: Setting, orders: list[Order]
) -> Request | Ask | Escalate:
    request = Request(intent=wish.intent, text=wish.text, order_id=order.order_id)
    if wish.intent.category is Category.ORDER_STATUS:
        if wish.intent is Intent.STATUS and order.status == "delivered" and _NEVER_CAME.search(wish.scope):
            return not_understood(f"{order.order_id} is marked delivered, and they seem not to have it.")
        named = [
            item.item_id
            for mention in mentions(plain.text, order.items)
            for item in mention.among(order.items)
        ]
        return request.model_copy(update={"item_ids": tuple(named)})
    if order.status not in OPEN_TO[wish.intent]:
        return request
    if wish.intent is Intent.CHANGE_ADDRESS:
        return _with_address(request, order, wish, setting)
    if wish.intent is Intent.CANCEL and _cancels_only_part(plain, order, setting):
        return not_understood(f"It may ask to cancel only part of {order.order_id}.")
    if not isinstance(settled := _with_method(request, order, wish, setting), Request):
        return settled
    if wish.intent in (Intent.RETURN, Intent.SWAP):
        return _with_items(settled, order, plain, setting, orders)
    return settled


def _cancels_only_part(wish: Wish, order: Order, setting: Setting) -> bool:
    """ "Cancel the lamp" does not cancel the three things bought with it; "cancel the lamp order" does."""
    text = wish.text
    named = [mention for mention in mentions(text, order.items) if mention.strength >= NOUN]
    if len(order.items) == 1 or {item.name for item in order.items} <= {n for m in named for n in m.names}:
        return len(order.items) > 1 and bool(
            re.search(r"\b(?:one of the|except|keep)\b", text, re.IGNORECASE)
        )
    still_wanted = re.search(
        r"\b(?:keep\w*|still (?:want|need)) (?:the|everything)\b(?! other (?:order|one))", wish.scope, re.I
    )
    if still_wanted and (mentions(wish.scope[still_wanted.end() :], order.items) or named):
        return True
    whole = re.search(r"\b(?:order|purchase|one with)\b", text, re.IGNORECASE) or typed_in(text, [order])
    out_of = re.search(r"\b(?:from|in|on|off)\b", text[named[0].end :][:12], re.IGNORECASE) if named else None
    is_object = named and re.search(
        r"\bcancel\w*(?: (?!order|one\b)[a-z]+){0,3} $", text[: named[0].start], re.I
    )
    return bool(named and (not whole or (is_object and out_of) or (is_object and _PART_OF_IT.search(text))))


def _with_address(request: Request, order: Order, wish: Wish, setting: Setting) -> Request | Escalate:
    text = wish.answers.get(clarifying.WHICH_ADDRESS, setting.text)
    current = (order.address.address1.lower(), order.address.address2.lower(), order.address.zip)
    found = [
        a
        for a in dict.fromkeys(addresses_in(text))
        if (a.address1.lower(), a.address2.lower(), a.zip) != current
    ]
    if len(found) > 1:
        found = [address for address in found if address.address1.lower() != current[0]]
        found = [a for a in found if a.address1.lower() in wish.scope.lower()] or found
    if len(found) > 1:
        return not_understood("It holds several addresses.")
    return request.model_copy(update={"address": found[0] if found else None})


def _with_method(request: Request, order: Order, wish: Wish, setting: Setting) -> Request | Ask | Escalate:
    holdings = setting.holdings
    text = wish.answers.get(clarifying.WHICH_METHOD) or "\n".join((*wish.said, *wish.settlement))
    paid = cache(partial(setting.paid_with, order.order_id))
    named = methods_named(text, holdings.methods, paid)
    if named == [] and not wish.settlement and wish.intent is not Intent.CANCEL:
        named = methods_named("\n".join(wish.around), holdings.methods, paid)
    if named is None:
        return not_understood("It names a way of paying that is not on the account.")
    if named and wish.intent is Intent.CANCEL:
        return not_understood("It wants a cancellation refunded to a method that did not pay for the order.")
    if len(named) > 1:
        return clarifying.which_method(order, named)
    return request.model_copy(update={"payment_method_id": named[0].payment_method_id if named else None})


def _with_items(
    request: Request, order: Order, wish: Wish, setting: Setting, orders: list[Order]
) -> Request | Ask | Escalate:
    holdings, returning = setting.holdings, wish.intent is Intent.RETURN
    said, around = (
        [without_ids(text, holdings.orders) for text in part] for part in (wish.said, wish.around)
    )
    if answer := wish.answers.get(clarifying.WHICH_ITEMS):
        words = Words(answer, "")
    else:
        text = "\n".join(said) if len(orders) == 1 else _for_one_order(wish.text, order, orders)
        named = bool(typed_in(f"{setting.subject}\n{setting.text}", [order]))
        remarks = "\n".join([*around, wish.answers.get(clarifying.WHICH_ORDER, "") * (len(orders) == 1)])
        words = Words(text, remarks, setting.subject, named)
    items = items_meant(words, order, whole_order=returning)
    if not items and not returning and not answer:
        items = items_meant(replace(words, said=about_the_old(words.said)), order, whole_order=False)
    if not items:
        return clarifying.which_items(wish.intent, order)
    request = request.model_copy(update={"item_ids": tuple(item.item_id for item in items)})
    if returning:
        return request

    chosen = []
    for item, versions in zip(items, replacements(items, said, around, holdings), strict=True):
        if len(versions) != 1 and (answer := wish.answers.get(clarifying.WHICH_VERSION)):
            (versions,) = replacements([item], [answer], [], holdings)
        if len(versions) != 1:
            return clarifying.which_version(item, order, versions or holdings.versions_of(item))
        chosen.append(versions[0].item_id)
    return request.model_copy(update={"new_item_ids": tuple(chosen)})


def _for_one_order(text: str, order: Order, orders: list[Order]) -> str:
    """Of "the lamp from A and all of B", the words that lead up to this order's id."""
    typed = typed_in(text, orders)
    starts = [0, *(one.end for one in typed)]
    own = [text[start : one.start] for start, one in zip(starts, typed, strict=False) if one.order is order]
    others = [item for other in orders for item in other.items if other is not order]
    if not own:
        for mention in mentions(text, others):
            if not mention.among(order.items):
                text = text[: mention.start] + "item".ljust(mention.end - mention.start) + text[mention.end :]
        return text
    return " ".join(own) if not mentions(text[typed[-1].end :], [*others, *order.items]) else ""
