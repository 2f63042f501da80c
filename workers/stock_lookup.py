from catalog.get_account_graph import GetAccountGraph, GraphQuery
from contracts.tasks import Stock, StockTask
from shortrein import Found, Result, Toolbox, worker


@worker(tools=[GetAccountGraph])
async def stock_lookup(task: StockTask, tools: Toolbox) -> Result[Stock]:
    """The price and availability of every variant of the given items."""
    graph = await tools.call(GetAccountGraph, GraphQuery(variants_of=task.item_ids))
    if not isinstance(graph, Found):
        return graph
    return Found(Stock(variants={variant.item_id: variant for variant in graph.value.variants}))
