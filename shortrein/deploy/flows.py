"""`drain` and `ticket`: the same pipeline as `shortrein serve`, run by Prefect."""

import math
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import anyio
from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from shortrein.channels.setup import require_secrets
from shortrein.deploy.dispatch import dispatch
from shortrein.deploy.runs import FailedError, deployed_version, opened, publish, sigterm_deferred
from shortrein.deploy.settings import DeploySettings
from shortrein.runtime.courier import deliver, deliver_due
from shortrein.runtime.mailroom import collect
from shortrein.runtime.runner import Runner, running
from shortrein.runtime.service import Service
from shortrein.store import tickets


@flow(name="drain", persist_result=False)
async def drain(seconds: float | None = None, slice_seconds: float = 60, until_idle: bool = False) -> int:
    """Work the queue for `seconds`, or until the desk is deployed anew. Returns how many it decided."""
    async with opened() as service:
        require_secrets(service.loaded.config)
        if until_idle:
            return await _empty_the_queue(service)
        deciding = service.loaded.config.section("deploy", DeploySettings).mode == "drain"
        loops = [collect] if deciding else [collect, dispatch, deliver]
        with sigterm_deferred() as stop:
            async with running(service, *loops, deciding=deciding) as runner:
                await _in_slices(runner, stop, math.inf if seconds is None else seconds, slice_seconds)
        return runner.decided.total()


@flow(name="ticket", flow_run_name="{ticket_id}", persist_result=False)
async def ticket(ticket_id: str) -> str:
    """Run one accepted ticket, with a task for each step. Returns its status."""
    async with opened() as service:
        await service.database.read(tickets.get, ticket_id)
        with sigterm_deferred():
            await Runner(service, steps=_as_task).run_one(ticket_id)
            await deliver_due(service)
        return (await service.database.read(tickets.get, ticket_id)).outcome.status.value


async def _empty_the_queue(service: Service) -> int:
    runner = Runner(service)
    await runner.drain(until_idle=True)
    await deliver_due(service)
    await publish("drain", runner.decided)
    return runner.decided.total()


async def _in_slices(runner: Runner, stop: anyio.Event, seconds: float, slice_seconds: float) -> None:
    """The runner does not pause between slices, so a slow or absent Prefect server holds no ticket up."""
    stop_at, version, reported = anyio.current_time() + seconds, await deployed_version(), Counter[str]()

    @task(name="slice", cache_policy=NO_CACHE, persist_result=False)
    async def one_slice(length: float) -> None:
        with anyio.move_on_after(length):
            await stop.wait()
        if decided := runner.decided - reported:
            reported.update(decided)
            await publish("drain", decided)

    while not stop.is_set() and (left := stop_at - anyio.current_time()) > 0:
        await one_slice(min(left, slice_seconds))
        latest = await deployed_version()
        if version and latest and latest != version:
            return
        version = version or latest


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
            raise FailedError(type(errors[0]).__name__)

    with suppress(FailedError):
        await run()
    if errors:
        raise errors[0]
    return results[0]
