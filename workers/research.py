from catalog.get_account_graph import GetAccountGraph
from catalog.get_order import GetOrder
from catalog.query_warehouse import QueryWarehouse
from catalog.search_policies import SearchPolicies
from contracts.tasks import Research, ResearchTask
from shortrein import Found, Result, Toolbox, worker


@worker(tools=[SearchPolicies, QueryWarehouse, GetAccountGraph, GetOrder])
async def research(task: ResearchTask, tools: Toolbox) -> Result[Research]:
    """Evidence on an open question, when the request does not say where to look."""
    found = await tools.investigate(task.question)
    return Found(Research(evidence=tuple(found.value))) if isinstance(found, Found) else found
