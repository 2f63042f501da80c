"""Why a model's reading of a ticket is not believed. Each choice needs a trace in the customer's words."""

import re
from collections.abc import Iterator, Sequence

from contracts.categories import Intent
from contracts.orders import Item, Order
from flows.checking import candidates
from flows.holdings import Holdings
from flows.matching.methods import methods_named
from flows.matching.order_ids import typed_in
from flows.matching.products import mentions
from flows.requests import Request
from shortrein import Case, stands_in

_EVERYTHING = re.compile(r"\b(everything|every item|all|whole|entire|the lot|the rest|both)\b", re.I)
_TAKES_BACK = re.compile(r"\b(not|no|never|instead|rather|actually|if|forget|scratch|keep)\b|n't\b", re.I)


def doubt(requests: Sequence[Request], case: Case, holdings: Holdings) -> str | None:
    message = f"{case.ticket.subject}\n{case.text}"
    doubts = [said for request in requests for said in _doubts(request, message, case, holdings)]
    return next(iter([*doubts, *_omissions(requests, message, case, holdings)]), None)


def named(items: Sequence[Item], message: str) -> list[Item]:
    names = {name for mention in mentions(message, items) for name in mention.names}
    return [item for item in items if item.name in names]


def _omissions(requests: Sequence[Request], message: str, case: Case, holdings: Holdings) -> Iterator[str]:
    """What the classifier is sure of, and an order named by number, go unmentioned only if taken back."""
    if _TAKES_BACK.search(message):
        return
    read = {request.intent for request in requests}
    for part in case.classification.parts:
        if part.intent in set(Intent) - read and not part.in_subject:
            yield f"it leaves out the request for {part.intent}"
    for typed in typed_in(message, holdings.orders):
        if all(request.order_id != typed.order.order_id for request in requests):
            yield f"it leaves out {typed.order.order_id}"


def _doubts(request: Request, message: str, case: Case, holdings: Holdings) -> Iterator[str]:
    if not stands_in(request.text, message):
        yield "it quotes words that are not in the message"
    elif not _reads_so(request, case):
        yield f"the classifier does not read those words as {request.intent}"
    if request.order_id is None:
        return
    if (order := holdings.order(request.order_id)) is None:
        yield "it names an order that is not this customer's"
        return
    if not typed_in(message, [order]) and _implied(request, message, holdings) != [order]:
        yield f"the message does not single out {order.order_id}"
    yield from _item_doubts(request, order, message, holdings)
    if request.payment_method_id and not _names_method(request.payment_method_id, message, holdings):
        yield "the message does not name that payment method"
    for field, value in request.address or ():
        unchanged = field in ("state", "country") and value == getattr(order.address, field)
        if value and not unchanged and not stands_in(value, message):
            yield f"the address's {field} is not in the message"


def _reads_so(request: Request, case: Case) -> bool:
    routed = [part for part in case.classification.parts if part.intent == request.intent]
    overlaps = any(
        stands_in(part.text, request.text) or stands_in(request.text, part.text) for part in routed
    )
    return overlaps or case.classify(request.text).best == request.intent


def _implied(request: Request, message: str, holdings: Holdings) -> list[Order]:
    if typed_in(message, holdings.orders):
        message = request.text
    holding = [order for order in holdings.orders if named(order.items, message)]
    return candidates(request.intent, holding or holdings.orders)


def _item_doubts(request: Request, order: Order, message: str, holdings: Holdings) -> Iterator[str]:
    held = {item.item_id: item for item in order.items}
    ordered = [item.item_id for item in order.items]
    if any(request.item_ids.count(item_id) > ordered.count(item_id) for item_id in request.item_ids):
        yield f"it names an item that {order.order_id} does not hold"
        return
    items = [held[item_id] for item_id in request.item_ids]
    if len(held) > 1 and not _EVERYTHING.search(message):
        said = named(order.items, message)
        yield from (f"the message does not name the {item.name}" for item in items if item not in said)
    if len(request.new_item_ids) > len(items):
        yield "it has more replacements than items"
    for item, new_id in zip(items, request.new_item_ids, strict=False):
        new = next((version for version in holdings.versions_of(item) if version.item_id == new_id), None)
        changed = set(new.options.values()) - set(item.options.values()) if new else set()
        if not changed or not all(stands_in(value, message) for value in changed):
            yield f"the message does not describe that replacement for the {item.name}"


def _names_method(method_id: str, message: str, holdings: Holdings) -> bool:
    fitting = methods_named(message, holdings.methods, paid=set) or ()
    return any(method.payment_method_id == method_id for method in fitting)
