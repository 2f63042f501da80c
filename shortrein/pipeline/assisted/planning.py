"""The plan job: a model picks workers for a question that the desk's own switch has no plan for."""

from functools import partial
from typing import Annotated, Any

from pydantic import Field

from shortrein.core.plan import MAX_SUBTASKS, Plan
from shortrein.models.choosing import listed
from shortrein.models.grounding import invented_numbers
from shortrein.models.jobs import PLAN
from shortrein.models.shapes import any_of, one_of, shape
from shortrein.pipeline.work import Work


async def plan_with_model(work: Work) -> Plan | None:
    """An invalid plan is rejected whole, never trimmed."""
    workers = work.desk.workers
    if not workers:
        return None
    subtask = any_of(shape(each.name, worker=one_of([each.name]), args=each.args) for each in workers)
    subtasks: Any = list.__class_getitem__(subtask)
    output = shape("Plan", subtasks=Annotated[subtasks, Field(max_length=MAX_SUBTASKS)])
    options = listed((each.name, each.description) for each in workers)
    gate = partial(_objection, work.message)
    answer = await work.consultant.ask(PLAN, output, {"message": work.message}, gate, options=options)
    if answer is None:
        return None
    plan = Plan.model_validate(answer.model_dump(mode="json"))
    work.attempt.plan = plan.subtasks
    return plan


def _objection(message: str, answer: Any) -> str | None:
    if len({subtask.worker for subtask in answer.subtasks}) < len(answer.subtasks):
        return "a worker appears twice in the plan"
    arguments = [subtask.args.model_dump(mode="json") for subtask in answer.subtasks]
    if invented := invented_numbers(arguments, message):
        return f"{invented[0]} is not in the message"
    return None
