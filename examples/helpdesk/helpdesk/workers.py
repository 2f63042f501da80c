"""Each worker sees its own task and its own tool, and nothing else."""

from helpdesk.tools import Everything, GetLicences, GetStatus, Question, SearchGuides, States
from shortrein import Passage, Result, Toolbox, worker


@worker(tools=[SearchGuides])
async def guide_lookup(task: Question, tools: Toolbox) -> Result[Passage]:
    """The passage of the handbook that answers a question."""
    return await tools.call(SearchGuides, task)


@worker(tools=[GetStatus])
async def status_lookup(task: Everything, tools: Toolbox) -> Result[States]:
    """The state of each service."""
    return await tools.call(GetStatus, task)


@worker(tools=[GetLicences])
async def licence_lookup(task: Everything, tools: Toolbox) -> Result[States]:
    """What the sender has, and may have."""
    return await tools.call(GetLicences, task)
