"""From requests to a brief. Whoever read the ticket, ids count only if they are this customer's."""

from collections.abc import Sequence

from contracts import actions
from contracts.actions import ShopAction
from contracts.categories import Category, Intent
from contracts.orders import Order
from flows import clarifying
from flows.brief import Brief, Question
from flows.holdings import Holdings
from flows.requests import Request
from shortrein import Ask, Escalate

OPEN_TO = {
    Intent.CANCEL: ("pending",),
    Intent.RETURN: ("delivered",),
    Intent.SWAP: ("pending", "delivered"),
    Intent.CHANGE_ADDRESS: ("pending",),
    Intent.CHANGE_PAYMENT: ("pending",),
}
"""The statuses in which each request can be met."""


def check(requests: Sequence[Request], holdings: Holdings) -> Brief | Ask | Escalate:
    if not requests:
        return Escalate("not_understood", "No request that this desk handles was recognised.")
    results = [_checked(request, holdings) for request in requests]
    for kind in (Escalate, Ask):
        for result in results:
            if isinstance(result, kind):
                return result
    questions = [result for result in results if isinstance(result, Question)]
    wanted = [result for result in results if isinstance(result, ShopAction)]
    return Brief(tuple(dict.fromkeys(questions)), tuple(dict.fromkeys(wanted)), cite_rules=True)


def candidates(intent: Intent, orders: Sequence[Order]) -> list[Order]:
    """The orders for which a request could be met; all of them, if there is none."""
    return [order for order in orders if order.status in OPEN_TO.get(intent, ())] or list(orders)


def _checked(request: Request, holdings: Holdings) -> Question | ShopAction | Ask | Escalate:
    if request.intent.category in (Category.POLICY_QUESTION, Category.ACCOUNT_QUESTION):
        return Question(request.intent, request.text)
    if not holdings.orders:
        return Escalate("no_orders", "It is about an order, and this customer has none.")
    if request.order_id is None:
        return clarifying.which_order(request.intent, candidates(request.intent, holdings.orders))
    if (order := holdings.order(request.order_id)) is None:
        return Escalate("foreign_order", "It names an order that is not on this customer's account.")
    if request.intent.category is Category.ORDER_STATUS:
        return Question(request.intent, request.text, order.order_id, request.item_ids)
    if set(request.item_ids) - {item.item_id for item in order.items}:
        return Escalate("not_understood", f"It names an item that is not in {order.order_id}.")
    if order.status not in OPEN_TO[request.intent]:
        return _to_refuse(request, order)
    return _action(request, order, holdings)


def _action(request: Request, order: Order, holdings: Holdings) -> ShopAction | Ask | Escalate:
    order_id, method = order.order_id, request.payment_method_id
    match request.intent:
        case Intent.CANCEL:
            return actions.CancelOrder(order_id=order_id)
        case Intent.CHANGE_ADDRESS if request.address:
            return actions.ChangeAddress(order_id=order_id, address=request.address)
        case Intent.CHANGE_ADDRESS:
            return clarifying.which_address(order)
        case Intent.CHANGE_PAYMENT if method:
            return actions.ChangePayment(order_id=order_id, payment_method_id=method)
        case Intent.CHANGE_PAYMENT:
            return clarifying.which_method(order, holdings.methods)
        case _ if not request.item_ids:
            return clarifying.which_items(request.intent, order)
        case Intent.RETURN:
            return actions.ReturnItems(order_id=order_id, item_ids=request.item_ids, payment_method_id=method)
    if len(request.new_item_ids) < len(request.item_ids):
        item = next(item for item in order.items if item.item_id == request.item_ids[-1])
        return clarifying.which_version(item, order, holdings.versions_of(item))
    swap = actions.ChangeItems if order.status == "pending" else actions.ExchangeItems
    return swap(
        order_id=order_id,
        item_ids=request.item_ids,
        new_item_ids=request.new_item_ids,
        payment_method_id=method,
    )


def _to_refuse(request: Request, order: Order) -> ShopAction | Escalate:
    """The order's status rules the action out, so its details are not worth a question."""
    order_id, everything = order.order_id, tuple(item.item_id for item in order.items)
    match request.intent:
        case Intent.CANCEL:
            return actions.CancelOrder(order_id=order_id)
        case Intent.CHANGE_ADDRESS:
            return actions.ChangeAddress(order_id=order_id, address=order.address)
        case Intent.CHANGE_PAYMENT:
            return actions.ChangePayment(order_id=order_id, payment_method_id="")
        case _ if not everything:
            return Escalate("not_understood", f"{order_id} holds no items.")
        case Intent.RETURN:
            return actions.ReturnItems(order_id=order_id, item_ids=everything)
    swap = actions.ExchangeItems if order.status.endswith("requested") else actions.ChangeItems
    return swap(order_id=order_id, item_ids=everything, new_item_ids=())
