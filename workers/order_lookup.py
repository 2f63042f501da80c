from catalog.get_order import GetOrder, OrderQuery
from contracts.tasks import Orders, OrdersTask
from shortrein import Failed, Found, Result, Toolbox, worker


@worker(tools=[GetOrder])
async def order_lookup(task: OrdersTask, tools: Toolbox) -> Result[Orders]:
    """The status, items and address of the given orders."""
    orders = {}
    for order_id in task.order_ids:
        match await tools.call(GetOrder, OrderQuery(order_id=order_id)):
            case Found(page):
                orders[order_id] = page.order
            case Failed() as failure:
                return failure
    return Found(Orders(by_id=orders))
