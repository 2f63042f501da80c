"""`drain` and `ticket`: the same pipeline as `shortrein serve`, run by Prefect."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import anyio
from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from shortrein.desk.config import Config
from shortrein.runtime.courier import deliver, deliver_due
from shortrein.runtime.runner import Runner
from shortrein.runtime.service import Service
from shortrein.store import tickets


class StepFailedError(Exception):
    """Stands in for a step's own exception, whose message may quote a customer."""


@flow(name="drain", persist_result=False)
async def drain(seconds: float = 3600, slice_seconds: float = 60, until_idle: bool = False) -> int:
    """Work the queue for `seconds`, a task to each slice. More runs at once mean more capacity."""
    service = await anyio.to_thread.run_sync(Service.open, Config.find())
    stop_at, completed = anyio.current_time() + seconds, 0

    @task(name="slice", cache_policy=NO_CACHE, persist_result=False)
    async def work_for(length: float) -> int:
        runner = Runner(service)
        async with anyio.create_task_group() as group:
            group.start_soon(deliver, service)
            with anyio.move_on_after(length):
                await runner.drain(until_idle=until_idle)
            group.cancel_scope.cancel()
        return runner.decided.total()

    while (left := stop_at - anyio.current_time()) > 0:
        done = await work_for(min(left, slice_seconds))
        completed += done
        if until_idle and not done:
            break
    await deliver_due(service)
    return completed


@flow(name="ticket", flow_run_name="{ticket_id}", persist_result=False)
async def ticket(ticket_id: str) -> str:
    """Run one accepted ticket, with a task for each step. Returns its status."""
    service = await anyio.to_thread.run_sync(Service.open, Config.find())
    await service.database.read(tickets.get, ticket_id)
    await Runner(service, steps=_as_task).run_one(ticket_id)
    await deliver_due(service)
    return (await service.database.read(tickets.get, ticket_id)).outcome.status.value


async def _as_task(name: str, step: Callable[[], Awaitable[Any]]) -> Any:
    """Results and errors pass by closure, where Prefect cannot see them."""
    results, errors = [], []

    @task(name=name, cache_policy=NO_CACHE, persist_result=False)
    async def run() -> None:
        try:
            results.append(await step())
        except Exception as error:
            errors.append(error)
        if errors:
            raise StepFailedError(type(errors[0]).__name__)

    with suppress(StepFailedError):
        await run()
    if errors:
        raise errors[0]
    return results[0]
