from catalog.get_account_graph import GetAccountGraph, GraphQuery
from catalog.get_order import GetOrder, OrderQuery
from contracts.orders import Ledger
from contracts.tasks import OrdersTask, Payments
from shortrein import Failed, Found, Result, Toolbox, worker


@worker(tools=[GetOrder, GetAccountGraph])
async def payment_lookup(task: OrdersTask, tools: Toolbox) -> Result[Payments]:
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
    return Found(Payments(ledgers=ledgers, methods=methods))
