"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import TypeVar

import anyio
from rich.console import Console
from rich.progress import track

T = TypeVar("T")
R = TypeVar("R")

SECONDS_TO_FIRST_LINE = 3
AT_ONCE = 4


def tracked(items: Sequence[T], doing: str) -> Iterator[T]:
    if sys.stderr.isatty():
        yield from track(items, doing, console=Console(stderr=True), transient=True)
        return
    last_line, seconds = time.monotonic(), SECONDS_TO_FIRST_LINE
    for done, item in enumerate(items):
        if time.monotonic() - last_line >= seconds:
            print(f"{doing}: {done:,} of {len(items):,}", file=sys.stderr)
            last_line, seconds = time.monotonic(), min(2 * seconds, 60)
        yield item


async def gathered(items: Sequence[T], work: Callable[[T], Awaitable[R]], doing: str) -> list[R]:
    """`work` on every item, a few at a time, since most of it is waiting for a model or a source."""
    results: dict[int, R] = {}
    waiting = enumerate(tracked(items, doing))

    async def take_turns() -> None:
        for position, item in waiting:
            results[position] = await work(item)

    try:
        async with anyio.create_task_group() as group:
            for _ in range(AT_ONCE):
                group.start_soon(take_turns)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [results[position] for position in range(len(items))]
