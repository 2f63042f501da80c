from dataclasses import replace

import anyio
import pytest

from shortrein.channels.channel import Undelivered
from shortrein.core.errors import ConflictError, NotFoundError
from shortrein.core.ticket import Origin
from shortrein.runtime.outbox import deliver_due, dismiss
from shortrein.store import outbox
from tests.support.cases import SENSITIVE, read, review_of, sql, write

pytestmark = pytest.mark.usefixtures("either_database")


class Failing:
    AT_ONCE = 4

    def __init__(self, then):
        self.then = then

    async def send(self, message):
        return Undelivered("550 No such mailbox", self.then)


def replied(desk):
    ticket = desk.ask(SENSITIVE, origin=Origin(source="test", channel="mail")).id
    desk.decide(ticket, "reply", text="We are sorry.")
    return ticket


def fail(desk, then):
    anyio.run(deliver_due, replace(desk.service, channels={"mail": Failing(then)}))


def test_failures_are_grouped_with_the_one_that_stopped_the_endpoint_first_and_retried_together(
    desk, monkeypatch
):
    monkeypatch.setattr(outbox, "_SHOWN_PER_ENDPOINT", 2)
    stopper, *_ = [replied(desk) for _ in range(4)]
    sql(desk, "UPDATE outbox SET state = 'failed', problem = 'Refused', attempts = 10")
    sql(desk, "UPDATE outbox SET state = 'gone' WHERE ticket_id = :it", it=stopper)

    (endpoint,) = read(desk, outbox.endpoints)

    assert (endpoint.failing, endpoint.stopped, len(endpoint.latest)) == (4, True, 2)
    assert (endpoint.latest[0].ticket_id, endpoint.latest[0].to) == (stopper, "ada@example.com")
    write(desk, outbox.retry_all, "mail")
    fail(desk, "retry")
    assert [(it.state, it.attempts) for it in read(desk, outbox.failing)] == [("pending", 1)] * 4


def test_a_retry_during_an_automatic_try_is_refused_so_that_one_mail_leaves(desk):
    replied(desk)
    fail(desk, "retry")
    sql(desk, "UPDATE outbox SET due_at = 0, attempts = 3")
    [sending] = write(desk, outbox.claim, "mail", 1, 300)

    with pytest.raises(ConflictError, match="being sent"):
        write(desk, outbox.retry, sending.key)
    write(desk, outbox.retry_all, "mail")

    assert write(desk, outbox.claim, "mail", 1, 300) == []


def test_a_failed_reply_that_was_replaced_or_closed_leaves_the_list_and_cannot_be_retried(desk):
    replaced, closed = replied(desk), replied(desk)
    fail(desk, "give up")
    keys = [it.key for it in read(desk, outbox.failing)]

    desk.decide(replaced, "reply", text="In other words.")
    desk.decide(closed, "close")

    assert (len(keys), read(desk, outbox.failing)) == (2, [])
    for key in keys:
        with pytest.raises(NotFoundError):
            write(desk, outbox.retry, key)


def test_dismissing_a_reply_that_is_still_being_tried_gives_its_ticket_to_a_person(desk):
    ticket = replied(desk)
    sql(desk, "UPDATE outbox SET problem = 'Refused', attempts = 3")

    write(desk, lambda connection: dismiss(connection, "Ann", channel="mail"))

    assert (read(desk, outbox.due, ["mail"]), review_of(desk, ticket).cause) == ([], "undelivered")
