"""What each worker does."""

from catalog.get_account_graph import GetAccountGraph, GraphQuery
from catalog.get_order import GetOrder, OrderQuery
from catalog.query_warehouse import QueryWarehouse, WarehouseQuery
from catalog.search_policies import PolicyQuery, SearchPolicies
from contracts import tasks
from contracts.payments import Ledger
from shortrein import Failed, Found, Nothing, Omitted, Result, Toolbox, worker


@worker(tools=[GetAccountGraph])
async def account_lookup(task: tasks.AccountTask, tools: Toolbox) -> Result[tasks.Account]:
    """The customer's orders, and their payment methods and balances."""
    pages = await tools.pages(GetAccountGraph, GraphQuery(orders=True, likely=True, payment_methods=True))
    if not isinstance(pages, Found):
        return pages
    orders = tuple(order for page in pages.value for order in page.orders)
    first = pages.value[0]
    omitted = Omitted(note=f"{first.unlisted} older orders are not listed.") if first.unlisted else None
    return Found(tasks.Account(orders=orders, methods=first.payment_methods, omitted=omitted))


@worker(tools=[GetOrder])
async def order_lookup(task: tasks.OrdersTask, tools: Toolbox) -> Result[tasks.Orders]:
    """The status, items, parcels, returns and address of the given orders."""
    orders = {}
    for order_id in task.order_ids:
        match await tools.call(GetOrder, OrderQuery(order_id=order_id)):
            case Found(page):
                orders[order_id] = page.order
            case Failed() as failure:
                return failure
    return Found(tasks.Orders(by_id=orders))


@worker(tools=[GetOrder, GetAccountGraph])
async def payment_lookup(task: tasks.OrdersTask, tools: Toolbox) -> Result[tasks.Payments]:
    """Every payment and refund of the given orders, and the customer's payment methods."""
    ledgers = {}
    for order_id in task.order_ids:
        match await tools.pages(GetOrder, OrderQuery(order_id=order_id)):
            case Found(pages):
                ledgers[order_id] = Ledger(entries=tuple(entry for page in pages for entry in page.payments))
            case Failed() as failure:
                return failure
    wallet = await tools.call(GetAccountGraph, GraphQuery(payment_methods=True))
    if not isinstance(wallet, Found):
        return wallet
    methods = {method.payment_method_id: method for method in wallet.value.payment_methods}
    return Found(tasks.Payments(ledgers=ledgers, methods=methods))


@worker(tools=[QueryWarehouse])
async def totals_lookup(task: tasks.AccountTask, tools: Toolbox) -> Result[tasks.Totals]:
    """How many orders the customer has, and what they have paid and been refunded in all."""
    query = WarehouseQuery(measures=("orders", "paid", "refunded"), by_status=True)
    found = await tools.call(QueryWarehouse, query)
    return Found(tasks.Totals(figures=found.value.figures)) if isinstance(found, Found) else found


@worker(tools=[GetAccountGraph, SearchPolicies])
async def stock_lookup(task: tasks.StockTask, tools: Toolbox) -> Result[tasks.Stock]:
    """The price and availability of every version of the given items, or of a product that is described."""
    found = (
        await tools.call(GetAccountGraph, GraphQuery(variants_of=(*task.item_ids, *task.variant_ids)))
        if task.item_ids
        else await tools.call(SearchPolicies, PolicyQuery(product=task.words, item_ids=task.variant_ids))
    )
    return Found(tasks.Stock(variants=found.value.variants)) if isinstance(found, Found) else found


@worker(tools=[SearchPolicies])
async def policy_lookup(task: tasks.PolicyTask, tools: Toolbox) -> Result[tasks.Policies]:
    """The passages of policy or of a product's description that answer the given questions."""
    answers = {}
    for question in task.questions:
        match await tools.call(SearchPolicies, PolicyQuery(question=question)):
            case Found(found) if found.answer:
                answers[question] = found.answer
            case Failed() as failure:
                return failure
    return Found(tasks.Policies(answers=answers)) if answers else Nothing("No policy covers it.")


@worker(tools=[SearchPolicies, QueryWarehouse, GetAccountGraph, GetOrder])
async def research(task: tasks.ResearchTask, tools: Toolbox) -> Result[tasks.Research]:
    """Evidence on an open question, when the request does not say where to look."""
    found = await tools.investigate(task.question)
    return Found(tasks.Research(evidence=tuple(found.value))) if isinstance(found, Found) else found
