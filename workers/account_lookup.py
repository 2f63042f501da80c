from catalog.get_account_graph import GetAccountGraph, GraphQuery
from catalog.query_warehouse import QueryWarehouse, WarehouseQuery
from contracts.tasks import Account, AccountTask
from shortrein import Found, Result, Toolbox, worker


@worker(tools=[QueryWarehouse, GetAccountGraph])
async def account_lookup(task: AccountTask, tools: Toolbox) -> Result[Account]:
    """The customer's order counts and spending, and their payment methods and balances."""
    account = Account()
    if task.totals:
        totals = await tools.call(
            QueryWarehouse, WarehouseQuery(measures=("orders", "paid", "refunded"), by_status=True)
        )
        if not isinstance(totals, Found):
            return totals
        account = Account(figures=totals.value.figures)
    if task.wallet:
        graph = await tools.call(GetAccountGraph, GraphQuery(payment_methods=True))
        if not isinstance(graph, Found):
            return graph
        account = Account(figures=account.figures, methods=graph.value.payment_methods)
    return Found(account)
