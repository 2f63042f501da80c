"""Each action becomes a proposal, a reason why it cannot be done, or a matter for a person."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import assert_never

from contracts import actions
from contracts.actions import ShopAction
from contracts.terms import Terms
from flows.actions.address import readdress
from flows.actions.cancel import cancel
from flows.actions.choices import choices
from flows.actions.facts import Facts
from flows.actions.payment import repay
from flows.actions.refusals import RULES, Refusal, too_late, wrong_status
from flows.actions.returns import take_back
from flows.actions.sequence import in_sequence
from flows.actions.swaps import swap
from shortrein import Escalate, Findings, Proposal, Statement
from workers.order_lookup import order_lookup
from workers.payment_lookup import payment_lookup
from workers.policy_lookup import policy_lookup
from workers.stock_lookup import stock_lookup


def propose(
    wanted: Sequence[ShopAction], findings: Findings, terms: Terms
) -> Iterator[Proposal | Statement | Escalate]:
    if isinstance(sequence := in_sequence(wanted), Escalate):
        yield sequence
        return
    policies = findings.of(policy_lookup)
    charged: dict[str, Decimal] = defaultdict(Decimal)
    for action in sequence:
        facts = _facts(action.order_id, findings, terms, charged)
        if isinstance(facts, Escalate):
            yield facts
            continue
        result = _work_out(action, facts)
        if isinstance(result, Refusal):
            yield result.citing(policies.passages.get(RULES[action.kind], ()) if policies else ())
            continue
        if isinstance(result, Proposal):
            charged[str(result.action.get("payment_method_id"))] += _charge(result)
            result = result.model_copy(update={"target": _target(action), "choices": choices(action, facts)})
        yield result


def _facts(order_id: str, findings: Findings, terms: Terms, charged: dict[str, Decimal]) -> Facts | Escalate:
    orders, payments, stock = (
        findings.of(order_lookup),
        findings.of(payment_lookup),
        findings.of(stock_lookup),
    )
    if not orders or not payments or order_id not in orders.by_id:
        return Escalate("foreign_order", f"{order_id} is not on this customer's account.")
    ledger, variants = payments.ledgers[order_id], stock.variants if stock else {}
    return Facts(orders.by_id[order_id], ledger, payments.methods, variants, terms, charged)


def _work_out(action: ShopAction, facts: Facts) -> Proposal | Refusal | Escalate:
    if refusal := wrong_status(action.kind, facts) or too_late(action.kind, facts):
        return refusal
    if any(amount < 0 for amount in facts.paid().values()):
        return Escalate("odd_ledger", f"The ledger of {action.order_id} shows more refunded than paid.")
    if gone := set(facts.paid()) - set(facts.methods):
        return Escalate("odd_ledger", f"{action.order_id} was paid with {min(gone)}, which is not on file.")
    match action:
        case actions.CancelOrder():
            return cancel(action, facts)
        case actions.ReturnItems():
            return take_back(action, facts)
        case actions.ExchangeItems() | actions.ChangeItems():
            return swap(action, facts)
        case actions.ChangeAddress():
            return readdress(action, facts)
        case actions.ChangePayment():
            return repay(action, facts)
        case _:
            assert_never(action)


def _target(action: ShopAction) -> str:
    """A new address does not replace a waiting change of payment; other requests for one order do clash."""
    separate = isinstance(action, actions.ChangeAddress | actions.ChangePayment)
    return f"{action.kind} {action.order_id}" if separate else action.order_id


def _charge(proposal: Proposal) -> Decimal:
    """What it takes from its payment method. Refunds are not counted on: each action is approved alone."""
    field = "amount" if proposal.action["kind"] == "change_payment" else "difference"
    return max(Decimal(str(proposal.action.get(field, 0))), Decimal(0))
