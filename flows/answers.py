"""The wording of answers. Each statement carries the evidence for what it says."""

from collections.abc import Iterator

from contracts.categories import Intent
from contracts.orders import Order
from contracts.tasks import Account, Payments
from contracts.terms import Terms
from flows.brief import Question
from shortrein import Escalate, Findings, Statement, say
from workers.account_lookup import account_lookup
from workers.order_lookup import order_lookup
from workers.payment_lookup import payment_lookup
from workers.policy_lookup import policy_lookup

_MEANING = {
    "pending": "is pending: it has not shipped yet",
    "processed": "has been processed and is on its way",
}


def answer(question: Question, findings: Findings, terms: Terms) -> Iterator[Statement | Escalate]:
    orders, payments, account = (
        findings.of(order_lookup),
        findings.of(payment_lookup),
        findings.of(account_lookup),
    )
    match question.intent:
        case Intent.STATUS if orders:
            yield from (_status(orders.by_id[order_id]) for order_id in filter(None, [question.order_id]))
        case Intent.CONTENTS if orders:
            yield from (
                _contents(orders.by_id[order_id], terms) for order_id in filter(None, [question.order_id])
            )
        case Intent.PAYMENTS if payments:
            yield from (
                _payments(order_id, payments, terms) for order_id in filter(None, [question.order_id])
            )
        case Intent.ORDER_COUNT if account:
            yield _order_count(account)
        case Intent.SPENDING if account:
            yield _spending(account, terms)
        case Intent.WALLET if account and account.methods:
            yield _wallet(account, terms)
        case Intent.POLICY if (policies := findings.of(policy_lookup)) and policies.passages[question.text]:
            passage = policies.passages[question.text][0]
            yield say(f"Our policy says: “{passage.text}”", passage.evidence())
        case _:
            yield Escalate("no_answer", f"Nothing that we hold answers “{question.text}”")


def _status(order: Order) -> Statement:
    text = f"Your order {order.order_id} {_MEANING.get(order.status, f'is marked {order.status}')}."
    text += f" It arrived on {order.delivered_on}." if order.delivered_on else ""
    text += f" The tracking number is {order.tracking_id}." if order.tracking_id else ""
    return say(text, order.status_evidence())


def _contents(order: Order, terms: Terms) -> Statement:
    lines = "".join(f"\n- {item}, {terms.money(item.price)}" for item in order.items)
    return say(f"Order {order.order_id} holds:{lines}", order.items_evidence())


def _payments(order_id: str, payments: Payments, terms: Terms) -> Statement | Escalate:
    entries = payments.ledgers[order_id].entries
    if not entries:
        return Escalate("no_answer", f"The ledger of {order_id} is empty.")
    lines, support = [], []
    for entry in entries:
        method = payments.methods[entry.payment_method_id]
        moved = "paid with" if entry.kind == "payment" else "refunded to"
        lines.append(
            f"\n- {terms.money(entry.amount)} {moved} your {method}"
            + (f" on {entry.paid_on}" * bool(entry.paid_on))
        )
        support += [entry.evidence(), method.evidence()]
    return say(f"For order {order_id}:{''.join(lines)}", *support)


def _order_count(account: Account) -> Statement:
    overall, *by_status = (figure for figure in account.figures if figure.measure == "orders")
    split = f": {', '.join(f'{figure.value} {figure.status}' for figure in by_status)}" if by_status else ""
    text = f"You have {overall.value} order{'s' * (overall.value != 1)} with us{split}."
    return say(text, *(figure.evidence() for figure in (overall, *by_status)))


def _spending(account: Account, terms: Terms) -> Statement:
    paid, refunded = (f for f in account.figures if f.status is None and f.measure != "orders")
    text, net = f"You have paid us {terms.money(paid.value)} in all.", paid.value - refunded.value
    if refunded.value:
        text += f" Of that, {terms.money(refunded.value)} was refunded, which leaves {terms.money(net)}."
    return say(text, paid.evidence(), refunded.evidence(), computed=(net,))


def _wallet(account: Account, terms: Terms) -> Statement:
    lines = "".join(
        f"\n- {method}"
        + ("" if method.balance is None else f", with a balance of {terms.money(method.balance)}")
        for method in account.methods
    )
    return say(f"On your account you have:{lines}", *(method.evidence() for method in account.methods))
