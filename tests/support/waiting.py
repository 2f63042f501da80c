"""Waiting on state, not on time."""

import time

import anyio


def until(condition, seconds=180, every=0.05):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting for {condition} after {seconds} s"
        time.sleep(every)
    return value


async def eventually(condition, seconds=120):
    with anyio.fail_after(seconds):
        while not condition():
            await anyio.sleep(0.01)
