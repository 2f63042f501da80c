"""Calls take turns, and one that is blocked does not hold up the rest."""

from contextlib import suppress

import anyio

from shortrein.core.turns import turn

AGES = 3600


def together(*calls):
    async def run():
        with anyio.fail_after(30):
            async with anyio.create_task_group() as group:
                for call in calls:
                    group.start_soon(call)

    anyio.run(run)


def test_calls_go_one_at_a_time_in_the_order_that_they_came():
    seen = []

    def call(name):
        async def run():
            async with turn(AGES):
                seen.append(name)
                await anyio.sleep(0.01)
                seen.append(name)

        return run

    together(*map(call, "abc"))

    assert "".join(seen) == "aabbcc"


def test_a_blocked_call_is_overtaken_once_its_turn_is_up():
    seen, released = [], anyio.Event()

    async def blocked():
        async with turn(0.01):
            await released.wait()
            seen.append("blocked")

    async def later():
        async with turn(AGES):
            seen.append("later")
            released.set()

    together(blocked, later)

    assert seen == ["later", "blocked"]


def test_a_call_that_fails_or_is_cancelled_gives_up_its_turn_and_its_place_in_line():
    seen, given_up = [], anyio.Event()

    async def failing():
        with suppress(ZeroDivisionError):
            async with turn(AGES):
                await given_up.wait()
                raise ZeroDivisionError

    async def impatient():
        with anyio.move_on_after(0.01):
            async with turn(AGES):
                seen.append("impatient")
        given_up.set()

    async def last():
        async with turn(AGES):
            seen.append("last")

    together(failing, impatient, last)

    assert seen == ["last"]
