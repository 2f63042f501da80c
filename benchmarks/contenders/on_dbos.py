"""DBOS, with each step's result committed."""

import sys

import anyio
from dbos import DBOS, SetWorkflowID

from benchmarks.contenders.protocol import BODY, STEPS, side_by_side, take_orders


@DBOS.step()
async def step(done: int) -> int:
    return done + 1


@DBOS.workflow()
async def ticket(body: str) -> int:
    done = 0
    for _ in STEPS:
        done = await step(done)
    return done


async def one(ticket_id: str) -> None:
    with SetWorkflowID(ticket_id):
        assert await ticket(BODY) == len(STEPS)


if __name__ == "__main__":
    DBOS(config={"name": "benchmark", "system_database_url": sys.argv[1], "log_level": "ERROR"})
    DBOS.launch()
    anyio.run(take_orders, side_by_side(one))
    DBOS.destroy()
