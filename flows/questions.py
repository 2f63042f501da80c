"""Questions that the records or the shop's documents answer as they stand."""

from decimal import Decimal

from contracts.actions import CancelItems, CancelOrder, ChangeAddress, ChangeItems
from contracts.orders import Lot, Order
from contracts.products import Variant
from contracts.terms import Category
from flows.slots import an_order
from shortrein import Cause, Close, Ending, Escalate, Findings, Replies, Request, procedure, say, slot
from workers import Worker

LONGEST_LIST = 12


class Contents(Request):
    """Asks what is in an order, or which size or colour they ordered."""

    order: Order = an_order()


@procedure(category=Category.ORDER_STATUS, workers=[Worker.ORDER], outdated_by=[ChangeItems, CancelItems])
def contents(request: Contents, reply: Replies) -> Ending:
    if not (order := request.order).items:
        return Escalate(Cause.NO_ANSWER, f"{order.order_id} has no lines.")
    return reply("contents", order=order, lots=Lot.by_price(order.items))


class Destination(Contents):
    """Asks which address an order is going to."""


@procedure(category=Category.ORDER_STATUS, workers=[Worker.ORDER], outdated_by=[ChangeAddress, CancelOrder])
def destination(request: Destination, reply: Replies) -> Ending:
    if not str((order := request.order).address):
        return Escalate(Cause.NO_ANSWER, f"The address of {order.order_id} is not known.")
    return reply("address.current", order.address_fact(), order=order)


class OrderCount(Request):
    """Asks how many or which orders they have, or for their order numbers."""


@procedure(category=Category.ACCOUNT_QUESTION, workers=(Worker.TOTALS, Worker.ACCOUNT))
def order_count(request: OrderCount, found: Findings, reply: Replies) -> Ending:
    totals, account = found.of(Worker.TOTALS.value), found.of(Worker.ACCOUNT.value)
    if totals is None or account is None:
        return Escalate(Cause.NO_ANSWER, "The account's totals were not found.")
    overall, *split = (figure for figure in totals.figures if figure.measure == "orders")
    orders = account.orders if max(int(overall.value), len(account.orders)) <= LONGEST_LIST else ()
    return reply(
        "account.orders",
        overall,
        split,
        count=int(overall.value),
        split=[(int(it.value), it.status) for it in split],
        orders=orders,
    )


class Spending(Request):
    """Asks what they have spent or been refunded in all."""


@procedure(category=Category.ACCOUNT_QUESTION, workers=[Worker.TOTALS])
def spending(request: Spending, found: Findings, reply: Replies) -> Ending:
    totals = found.of(Worker.TOTALS.value)
    overall = [figure for figure in (totals.figures if totals else ()) if figure.status is None]
    paid, refunded = (
        sum((it.value for it in overall if it.measure == name), Decimal(0)) for name in ("paid", "refunded")
    )
    return reply("account.spending", overall, paid=paid, refunded=refunded, net=paid - refunded)


class Wallet(Request):
    """Asks for their gift card balance or their saved payment methods."""


@procedure(category=Category.ACCOUNT_QUESTION, workers=[Worker.ACCOUNT])
def wallet(request: Wallet, found: Findings, reply: Replies) -> Ending:
    account = found.of(Worker.ACCOUNT.value)
    if not (account and account.methods):
        return Escalate(Cause.NO_ANSWER, "The customer has no payment method on file.")
    if not all(method.saved for method in account.methods):
        return Escalate(Cause.NO_ANSWER, "The desk cannot see the customer's saved cards or their balances.")
    return reply(
        "account.wallet", methods=account.methods, cards=[it for it in account.methods if it.is_gift_card]
    )


class InStock(Request):
    """Asks whether a product, or a size or colour of it, is in stock or coming back."""

    variants: tuple[Variant, ...] = slot(Worker.STOCK, marked=("items", "new"))


@procedure(category=Category.POLICY_QUESTION, workers=[Worker.STOCK], public=True)
def stock(request: InStock, reply: Replies) -> Ending:
    if len(request.variants) > LONGEST_LIST:
        return Escalate(Cause.NO_ANSWER, "It asks about stock, and too many products fit its words.")
    there, gone = ([it for it in request.variants if it.available is wanted] for wanted in (True, False))
    return reply("stock", there=there, gone=gone)


class Policy(Request):
    """Asks a general question that the shop's policies or a product's description could answer."""

    questions: tuple[str, ...] = slot(marked="question")


@procedure(category=Category.POLICY_QUESTION, workers=[Worker.POLICY], public=True)
def policy(request: Policy, found: Findings, reply: Replies) -> Ending:
    answers = policies.answers if (policies := found.of(Worker.POLICY.value)) else {}
    if unanswered := [question for question in request.questions if question not in answers]:
        return Escalate(Cause.UNANSWERED, f"The documents do not answer “{unanswered[0][:200]}”")
    passages = dict.fromkeys(answers[question] for question in request.questions)
    return reply.together(
        *(say(reply.text("policy", answer=it.quote), it.evidence().cite(it.quote)) for it in passages)
    )


class OpenQuestion(Request):
    """Asks a factual question about their own account or history that nothing else covers."""


@procedure(category=Category.ACCOUNT_QUESTION, workers=[Worker.RESEARCH])
def question(request: OpenQuestion) -> Ending:
    return Escalate(Cause.UNANSWERED, "No procedure answers this question. What research found is attached.")


class Thanks(Request):
    """Only thanks us, or says that all is well."""


@procedure(category=Category.THANKS, public=True)
def thanks(request: Thanks) -> Ending:
    return Close("The customer only says thanks.")
