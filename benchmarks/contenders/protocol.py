"""What the contenders share: the ticket, and how they take orders."""

import sys
from collections.abc import Awaitable, Callable
from uuid import uuid4

import anyio

STEPS = ("classify", "identify", "understand", "make_plan", "gather", "draft", "verify")
BODY = "Hello, I ordered a lamp last week and it has not come yet. Could you tell me where it is? Thanks."

RunTickets = Callable[[int, int], Awaitable[None]]
"""Takes a count of tickets and how many to run at a time."""


async def take_orders(run: RunTickets) -> None:
    """Each line of standard input is a count and a concurrency. Each is answered once it is done."""
    while line := await anyio.to_thread.run_sync(sys.stdin.readline):
        count, at_a_time = map(int, line.split())
        await run(count, at_a_time)
        print("done", flush=True)


def side_by_side(one: Callable[[str], Awaitable[None]]) -> RunTickets:
    """For an orchestrator that is called once for each ticket."""

    async def run(count: int, at_a_time: int) -> None:
        ids = (uuid4().hex for _ in range(count))

        async def lane() -> None:
            for ticket_id in ids:
                await one(ticket_id)

        async with anyio.create_task_group() as group:
            for _ in range(at_a_time):
                group.start_soon(lane)

    return run
