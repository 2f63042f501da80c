"""Prefect, with a flow run for each ticket and a task run for each step."""

import anyio
from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.events.worker import EventsWorker

from benchmarks.contenders.protocol import BODY, STEPS, side_by_side, take_orders


@task(cache_policy=NO_CACHE)
async def step(done: int) -> int:
    return done + 1


@flow
async def ticket(body: str) -> int:
    done = 0
    for _ in STEPS:
        done = await step(done)
    return done


async def one(_: str) -> None:
    assert await ticket(BODY) == len(STEPS)


async def run(count: int, at_a_time: int) -> None:
    await side_by_side(one)(count, at_a_time)
    await anyio.to_thread.run_sync(EventsWorker.instance().wait_until_empty)


if __name__ == "__main__":
    anyio.run(take_orders, run)
