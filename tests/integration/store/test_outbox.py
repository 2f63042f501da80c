"""Messages leave side by side, yet in order within a conversation, and gently after a failure."""

from dataclasses import dataclass, field
from types import SimpleNamespace

import anyio
import pytest

from shortrein.channels.channel import Delivered, Undelivered
from shortrein.core.errors import UnavailableError
from shortrein.runtime import outbox as delivering
from shortrein.runtime.notifier import Notifier
from shortrein.runtime.settings import RunnerSettings
from shortrein.store import outbox
from shortrein.store.messages import Subscriber
from tests.support.waiting import eventually

PENDING = "SELECT count(*) FROM outbox WHERE state = 'pending'"


@dataclass
class Receiver:
    """`answers` are given first, one each."""

    AT_ONCE = 4
    answers: list = field(default_factory=list)
    got: list = field(default_factory=list)
    open: int = 0
    crowds: list = field(default_factory=list)
    """How many were open as each arrived."""

    async def send(self, message):
        self.open += 1
        self.got.append(message.parcel.outcome.id)
        self.crowds.append(self.open)
        answer = self.answers.pop(0) if self.answers else Delivered()
        await anyio.sleep(0.001)
        self.open -= 1
        return answer


def service_of(store, receiver):
    settings = RunnerSettings(poll_seconds=0.01)
    return SimpleNamespace(
        database=store.database, channels={"crm": receiver}, settings=settings, progress=Notifier()
    )


def answered(store, count=1, **fields):
    outbox.subscribe(store.database, [Subscriber("crm", ("ticket.outcome",))])
    ids = store.add(count, **fields)
    for lease in store.claim(count):
        store.decide(lease)
    return ids


def claimed(store, seconds=60):
    return {it.parcel.outcome.id: it for it in store(outbox.claim, "crm", 10, seconds)}


def test_batches_grow_to_the_channels_limit_and_shrink_after_a_failure(store):
    ids = answered(store, 15)
    receiver = Receiver([Delivered()] * 8 + [Undelivered("Down.", retry_after=900)] * 4)

    anyio.run(delivering.deliver_due, service_of(store, receiver))

    assert receiver.crowds == [1, 1, 2, 1, 2, 3, 4, 1, 2, 3, 4, 1, 1, 1, 2]
    assert (sorted(receiver.got), store.scalar(PENDING)) == (sorted(ids), 4)


def test_a_message_waits_for_the_one_before_it_in_its_conversation_unless_that_has_failed(store):
    [first] = answered(store)
    [second] = answered(store, in_reply_to=first)
    [third], [other] = answered(store, in_reply_to=second), answered(store)

    batch = claimed(store)
    assert (batch.keys(), claimed(store), store(outbox.due, ["crm"])) == ({first, other}, {}, [])
    store(outbox.mark_delivered, [batch[first]])
    batch = claimed(store)
    assert batch.keys() == {second}
    store(outbox.settle, batch[second], "pending", "Down.", 60)
    assert claimed(store).keys() == {third}


def test_a_dead_senders_messages_are_taken_again_in_order_and_its_late_word_is_ignored(store):
    [first] = answered(store)
    answered(store, in_reply_to=first)
    [lost] = claimed(store, seconds=-1).values()

    [again] = claimed(store).values()

    assert again.key == lost.key
    assert (store(outbox.mark_delivered, [lost]), store(outbox.mark_delivered, [again])) == (0, 1)


def test_senders_that_race_send_each_message_once_and_each_conversation_in_order(store):
    threads = [[first] for first in answered(store, 6)]
    for thread in threads * 3:
        thread += answered(store, in_reply_to=thread[-1])
    service = service_of(store, receiver := Receiver())

    async def race():
        async with anyio.create_task_group() as group:
            for _ in range(3):
                group.start_soon(delivering.deliver_due, service)

    anyio.run(race)

    assert [[it for it in receiver.got if it in thread] for thread in threads] == threads


def test_what_was_sent_while_the_database_was_away_is_recorded_once_it_is_back(store, monkeypatch):
    ids, record, faults = answered(store, 3), delivering._record_all, [UnavailableError("Away.")] * 2

    def faulty(connection, tries):
        if faults:
            raise faults.pop()
        record(connection, tries)

    monkeypatch.setattr(delivering, "_record_all", faulty)
    anyio.run(delivering.deliver_due, service_of(store, receiver := Receiver()))

    assert (sorted(receiver.got), store.scalar(PENDING), faults) == (sorted(ids), 0, [])


@pytest.mark.anyio
async def test_a_receiver_that_asks_for_a_wait_gets_no_other_message_meanwhile(store):
    first, _ = answered(store, 2)
    service = service_of(store, limited := Receiver([Undelivered("Slow down.", retry_after=900)]))

    async with anyio.create_task_group() as group:
        group.start_soon(delivering.deliver, service)
        await eventually(lambda: store(outbox.for_ticket, first)[0].problem)
        await anyio.sleep(0.2)
        group.cancel_scope.cancel()

    assert limited.got == [first]
