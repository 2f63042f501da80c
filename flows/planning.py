"""The switch: from a brief to the workers that it needs."""

from contracts.actions import Swap
from contracts.categories import Category, Intent
from contracts.tasks import AccountTask, OrdersTask, PolicyTask, ResearchTask, StockTask
from flows.brief import Brief
from shortrein import Subtask
from workers.account_lookup import account_lookup
from workers.order_lookup import order_lookup
from workers.payment_lookup import payment_lookup
from workers.policy_lookup import policy_lookup
from workers.research import research
from workers.stock_lookup import stock_lookup


def plan(brief: Brief) -> list[Subtask]:
    intents = {question.intent for question in brief.questions}
    acted_on = [action.order_id for action in brief.actions]
    orders = [i for q in brief.questions if q.intent.category is Category.ORDER_STATUS for i in q.order_ids]
    ledgers = [i for q in brief.questions if q.intent is Intent.PAYMENTS for i in q.order_ids]
    swapped = [item for action in brief.actions if isinstance(action, Swap) for item in action.item_ids]
    policies = [question.text for question in brief.questions if question.intent is Intent.POLICY]
    account = AccountTask(
        totals=bool(intents & {Intent.ORDER_COUNT, Intent.SPENDING}), wallet=Intent.WALLET in intents
    )

    subtasks = []
    if acted_on or orders:
        subtasks.append(order_lookup.task(OrdersTask(order_ids=_once(acted_on + orders))))
    if acted_on or ledgers:
        subtasks.append(payment_lookup.task(OrdersTask(order_ids=_once(acted_on + ledgers))))
    if swapped:
        subtasks.append(stock_lookup.task(StockTask(item_ids=_once(swapped))))
    if policies:
        subtasks.append(policy_lookup.task(PolicyTask(questions=_once(policies))))
    if account.totals or account.wallet:
        subtasks.append(account_lookup.task(account))
    if brief.open_question:
        subtasks.append(research.task(ResearchTask(question=brief.open_question)))
    return subtasks


def _once(values: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(values))
