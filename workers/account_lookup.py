from catalog.get_account_graph import GetAccountGraph, GraphQuery
from catalog.query_warehouse import QueryWarehouse, WarehouseQuery
from contracts.tasks import Account, AccountTask
from shortrein import Found, Result, Toolbox, worker


@worker(tools=[QueryWarehouse, GetAccountGraph])
async def account_lookup(task: AccountTask, tools: Toolbox) -> Result[Account]:
    """The customer's orders, their counts and spending, and their payment methods and balances."""
    account = Account()
    if task.totals:
        totals = await tools.call(
            QueryWarehouse, WarehouseQuery(measures=("orders", "paid", "refunded"), by_status=True)
        )
        if not isinstance(totals, Found):
            return totals
        account = Account(figures=totals.value.figures)
    if task.orders or task.wallet:
        pages = await tools.pages(
            GetAccountGraph, GraphQuery(orders=task.orders, payment_methods=task.wallet)
        )
        if not isinstance(pages, Found):
            return pages
        orders = tuple(order for page in pages.value for order in page.orders)
        account = Account(figures=account.figures, orders=orders, methods=pages.value[0].payment_methods)
    return Found(account)
