"""A process's tickets take turns on its threads.

Threads that compute side by side pass the GIL from core to core at each query and system call, which adds
half to their cost. So a call waits for the one before it, but not for long, since that one may be blocked.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import anyio
from anyio.lowlevel import RunVar

BRIEF, LONG = 0.005, 0.25
"""The seconds of a turn: for a call that may be waiting on another machine, and for one that computes."""


@dataclass
class _Turns:
    queue: anyio.Lock = field(default_factory=lambda: anyio.Lock(fast_acquire=True))
    latest: anyio.Event | None = None
    ends_at: float = 0


_TURNS = RunVar[_Turns]("turns")


@asynccontextmanager
async def turn(seconds: float) -> AsyncIterator[None]:
    """The next in line starts when the block ends, or after so many seconds."""
    if (turns := _TURNS.get(None)) is None:
        _TURNS.set(turns := _Turns())
    async with turns.queue:
        if turns.latest and not turns.latest.is_set():
            with anyio.CancelScope(deadline=turns.ends_at):
                await turns.latest.wait()
        over = turns.latest = anyio.Event()
        turns.ends_at = anyio.current_time() + seconds
    try:
        yield
    finally:
        over.set()
