"""From a routed ticket to a brief."""

import re

from catalog.get_account_graph import GetAccountGraph, GraphQuery
from contracts.actions import CancelOrder, ReturnItems, ShopAction
from contracts.categories import Category, Intent
from contracts.orders import Order
from flows.brief import Brief, Question
from flows.matching import items_meant, items_named, order_numbered, typed_numbers
from shortrein import Ask, Case, Draft, Escalate, Found, Toolbox, Verdict, say

_SECOND_THOUGHTS = re.compile(
    r"\b(never ?mind|scratch that|on second thought|don'?t (cancel|return)|do not)\b", re.I
)


async def understand(case: Case, tools: Toolbox) -> Brief | Verdict:
    parts = [part for part in case.classification.parts if part.intent in set(Intent)]
    parts = [part for part in parts if not part.in_subject] or parts
    asked = {Intent(part.intent): part.text for part in parts}
    if case.classification.layer == "reviewer":
        asked = {
            intent: text for intent, text in asked.items() if intent.category == case.classification.category
        }
    if not asked:
        return Brief(open_question=case.text)
    if set(asked) == {Intent.POLICY}:
        return Brief(questions=(Question(Intent.POLICY, asked[Intent.POLICY]),))
    if not case.known_customer:
        return Escalate("unknown_sender", f"{case.ticket.sender} is not the address of a known customer.")

    pages = await tools.pages(GetAccountGraph, GraphQuery(orders=True))
    if not isinstance(pages, Found):
        return Escalate("source_failed", f"The customer's orders could not be read: {pages.reason}")
    owned = [order for page in pages.value for order in page.orders]
    text = f"{case.ticket.subject}\n{case.text}"
    typed = [order_numbered(digits, owned) for digits in typed_numbers(text)]
    if None in typed:
        return Escalate("foreign_order", "It names an order that is not on this customer's account.")
    orders = [order for order in typed if order] or _implied(text, owned)

    wanted = [intent for intent in asked if intent.category is Category.ACTION_REQUIRED]
    about_orders = [intent for intent in asked if intent.category is Category.ORDER_STATUS]
    if (wanted or about_orders) and not orders:
        return Ask(Draft.of(say("Which order is this about? Please reply with its number.")))
    if wanted and (len(wanted) > 1 or _SECOND_THOUGHTS.search(text) or (len(orders) > 1 and len(asked) > 1)):
        return Escalate("not_understood", "It is not clear which requests stand, or for which orders.")
    actions = [_action(intent, order, text) for intent in wanted for order in orders]
    if stop := next((action for action in actions if isinstance(action, Ask | Escalate)), None):
        return stop
    order_ids = tuple(order.order_id for order in orders)
    questions = tuple(
        Question(intent, words, i)
        for intent, words in asked.items()
        if intent not in wanted
        for i in order_ids or [None]
    )
    return Brief(questions, tuple(action for action in actions if isinstance(action, ShopAction)))


def _implied(text: str, owned: list[Order]) -> list[Order]:
    """The one order that holds what the text names, or the only order there is."""
    candidates = [order for order in owned if items_named(text, order.items)] or owned
    return candidates if len(candidates) == 1 else []


def _action(intent: Intent, order: Order, text: str) -> ShopAction | Ask | Escalate:
    if intent is Intent.CANCEL:
        return CancelOrder(order_id=order.order_id)
    if intent is not Intent.RETURN:
        return Escalate("not_understood", f"It asks for {intent}, and the details need a person.")
    if items := items_meant(text, order):
        return ReturnItems(order_id=order.order_id, item_ids=tuple(item.item_id for item in items))
    question = (
        f"Order {order.order_id} holds: {'; '.join(map(str, order.items))}. Which would you like to return?"
    )
    return Ask(Draft.of(say(question, order.items_evidence())))
