"""LangGraph, with a checkpoint committed after each step."""

import sys
from typing import TypedDict

import anyio
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph

from benchmarks.contenders.protocol import BODY, STEPS, side_by_side, take_orders


class State(TypedDict):
    body: str
    done: int


async def step(state: State) -> dict[str, int]:
    return {"done": state["done"] + 1}


async def main(url: str) -> None:
    kind = AsyncSqliteSaver if url.startswith("sqlite") else AsyncPostgresSaver
    async with kind.from_conn_string(url.removeprefix("sqlite:///")) as saver:
        await saver.setup()
        builder = StateGraph(State).add_sequence([(name, step) for name in STEPS])
        graph = builder.add_edge(START, STEPS[0]).compile(checkpointer=saver)

        async def one(ticket_id: str) -> None:
            config = {"configurable": {"thread_id": ticket_id}}
            state = await graph.ainvoke({"body": BODY, "done": 0}, config, durability="sync")
            assert state["done"] == len(STEPS)

        await take_orders(side_by_side(one))


if __name__ == "__main__":
    anyio.run(main, sys.argv[1])
