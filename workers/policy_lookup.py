from catalog.search_policies import PolicyQuery, SearchPolicies
from contracts.tasks import Policies, PolicyTask
from shortrein import Failed, Found, Nothing, Result, Toolbox, worker


@worker(tools=[SearchPolicies])
async def policy_lookup(task: PolicyTask, tools: Toolbox) -> Result[Policies]:
    """The policy passages that answer the given questions."""
    passages = {}
    for question in task.questions:
        result = await tools.call(SearchPolicies, PolicyQuery(question=question))
        if isinstance(result, Failed):
            return result
        passages[question] = result.value.passages if isinstance(result, Found) else ()
    return Found(Policies(passages=passages)) if any(passages.values()) else Nothing("No policy covers it.")
