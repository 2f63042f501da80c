"""Tickets are classified in groups, and none pays for another."""

import threading

import pytest

from shortrein import Status
from shortrein.core.ticket import Origin, Submission
from shortrein.core.verdict import Ignore
from shortrein.pipeline import classification
from shortrein.runtime.runner import running

pytestmark = pytest.mark.anyio


async def submit(service, *bodies):
    submissions = [Submission(sender="ada@example.com", body=body) for body in bodies]
    return [(await service.submit(it, Origin(source="test"))).outcome.id for it in submissions]


async def test_a_ticket_that_raises_fails_alone_and_a_long_one_holds_up_no_other(service, monkeypatch):
    finish = threading.Event()

    def routed(work):
        if work.ticket.body == "bad":
            raise ValueError
        if work.ticket.body != "short":
            finish.wait()
        return Ignore("It was read.")

    monkeypatch.setattr(classification, "_routed", routed)
    long, *others = await submit(service, "long " * 2000, "short", "bad", "short")

    async with running(service):
        try:
            outcomes = await service.settled(others, 30)
        finally:
            finish.set()
        outcomes += await service.settled([long], 30)

    assert [it.status for it in outcomes] == [Status.IGNORED, Status.NEEDS_HUMAN, *[Status.IGNORED] * 2]
