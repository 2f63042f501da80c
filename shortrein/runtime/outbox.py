"""Delivering the outbox. Each channel has a task of its own, so one that hangs delays no other."""

from collections.abc import Sequence
from contextlib import suppress
from typing import assert_never

import anyio
from sqlalchemy import Connection

from shortrein.channels.channel import Delivered, Sent, Undelivered, Withheld
from shortrein.core.errors import UnavailableError
from shortrein.core.outcome import Outcome
from shortrein.core.status import Cause, Status
from shortrein.runtime.service import Service
from shortrein.store import audit, decisions, outbox, replies, reviews, tickets
from shortrein.store.outbox import Message
from shortrein.telemetry.logs import log, log_failure
from shortrein.telemetry.spans import span

MAX_TRIES = 10
LONGEST_WAIT_SECONDS = 4 * 3600
SEND_SECONDS = 300
"""A message whose sender died is taken up again after this long."""
_GLANCE_SECONDS = 0.05
_LONGEST_REST_SECONDS = 60
"""A receiver that asks us to wait gets no other message either, for up to this long."""


async def deliver(service: Service) -> None:
    """Runs until it is cancelled. Messages in hand then get `grace_seconds` more."""
    senders = {channel: _Sender(service, channel) for channel in service.channels}
    busy: set[str] = set()

    async def empty(channel: str) -> None:
        with suppress(UnavailableError):
            while results := await senders[channel].send_batch():
                if waits := [it.retry_after for it in results if isinstance(it, Undelivered)]:
                    await anyio.sleep(min(max(0, *waits), _LONGEST_REST_SECONDS))
        busy.discard(channel)

    async with anyio.create_task_group() as group:
        try:
            while senders:
                rings = service.progress.rings
                with suppress(UnavailableError):
                    if idle := [channel for channel in senders if channel not in busy]:
                        for channel in await service.database.read(outbox.due, idle):
                            busy.add(channel)
                            group.start_soon(empty, channel)
                await anyio.sleep(_GLANCE_SECONDS)
                await service.progress.wait(rings, service.settings.poll_seconds)
        finally:
            for sender in senders.values():
                sender.hurry()


async def deliver_due(service: Service) -> None:
    """Try everything that is due now, and return."""
    for channel in service.channels:
        sender = _Sender(service, channel)
        while await sender.send_batch():
            pass


class _Sender:
    """Its batches start at one message, double while all goes well, and are back to one after a failure."""

    def __init__(self, service: Service, channel: str) -> None:
        self._service, self._name, self._channel = service, channel, service.channels[channel]
        self._size = 1
        self._limit = anyio.CancelScope()

    async def send_batch(self) -> list[Sent]:
        """Empty if nothing is due."""
        await anyio.lowlevel.checkpoint()
        self._limit = anyio.move_on_after(SEND_SECONDS / 2)
        # A stop waits for the messages in hand: unrecorded, they would be sent again.
        with anyio.CancelScope(shield=True):
            messages = await self._service.database.write(outbox.claim, self._name, self._size, SEND_SECONDS)
            if not messages:
                return []
            results = await self._send_all(messages)
            await self._store(list(zip(messages, results, strict=True)))
        failed = any(isinstance(result, Undelivered) for result in results)
        self._size = 1 if failed else min(self._size + len(messages), self._channel.AT_ONCE)
        return results

    def hurry(self) -> None:
        soon = anyio.current_time() + self._service.settings.grace_seconds
        self._limit.deadline = min(self._limit.deadline, soon)

    async def _send_all(self, messages: Sequence[Message]) -> list[Sent]:
        results: list[Sent] = [Undelivered("The receiver did not answer in time.")] * len(messages)

        async def send(position: int, message: Message) -> None:
            try:
                with span("deliver", ticket=message.parcel.outcome.id, channel=self._name):
                    results[position] = await self._channel.send(message)
            except Exception as error:
                log_failure(f"Message {message.key} was not sent", error)
                results[position] = Undelivered(f"The channel raised {type(error).__name__}.")

        with self._limit:
            async with anyio.create_task_group() as group:
                for position, message in enumerate(messages):
                    group.start_soon(send, position, message)
        for message, result in zip(messages, results, strict=True):
            if isinstance(result, Undelivered):
                log.warning("Message %s was not delivered by %s: %s", message.key, self._name, result.reason)
        return results

    async def _store(self, tries: Sequence[tuple[Message, Sent]]) -> None:
        """It waits for a database that is away, while the messages are still ours."""
        while True:
            try:
                return await self._service.database.write(_record_all, tries)
            except UnavailableError:
                if anyio.current_time() > self._limit.deadline:
                    raise
                await anyio.sleep(self._service.settings.poll_seconds)


def _record_all(connection: Connection, tries: Sequence[tuple[Message, Sent]]) -> None:
    """Most were delivered and change no ticket, and those share a statement."""
    replied = [message.parcel.outcome.id for message, _ in tries if message.parcel.kind == "reply"]
    outcomes = tickets.outcomes(connection, replied) if replied else []
    with_a_person = {outcome.id for outcome in outcomes if outcome.status is Status.NEEDS_HUMAN}
    plain = []
    for message, result in tries:
        if isinstance(result, Delivered) and message.parcel.outcome.id not in with_a_person:
            plain.append(message)
        else:
            _record(connection, message, result)
    outbox.mark_delivered(connection, plain)


def _record(connection: Connection, message: Message, result: Sent) -> None:
    ticket_id = message.parcel.outcome.id
    match result:
        case Delivered():
            if outbox.mark_delivered(connection, [message]) and message.parcel.kind == "reply":
                _restore(connection, message.parcel.outcome)
        case Withheld(reason):
            if outbox.settle(connection, message, "withheld", reason):
                _take_back(connection, ticket_id, Status.RESOLVED, f"Our reply was withheld. {reason}")
        case Undelivered(reason, "retry", retry_after) if message.attempts < MAX_TRIES:
            wait = min(max(3**message.attempts, retry_after), LONGEST_WAIT_SECONDS)
            outbox.settle(connection, message, "pending", reason, wait)
        case Undelivered(reason, then):
            settled = outbox.settle(
                connection, message, "gone" if then == "stop the channel" else "failed", reason
            )
            if settled and message.parcel.kind == "reply":
                reopen(connection, ticket_id, reason)
        case _:
            assert_never(result)


def reopen(connection: Connection, ticket_id: str, reason: str) -> None:
    """Give a person the ticket whose reply did not arrive."""
    _take_back(connection, ticket_id, Status.NEEDS_HUMAN, f"Our reply was not delivered. {reason}")


def retry(connection: Connection, by: str, *, key: str = "", channel: str = "") -> None:
    """One failing message, or all of a channel's."""
    if key:
        outbox.retry(connection, key)
    else:
        outbox.retry_all(connection, channel)
    audit.append(connection, by, "delivery.retried", **({"delivery": key} if key else {"channel": channel}))


def dismiss(connection: Connection, by: str, *, key: str = "", channel: str = "") -> None:
    """A customer who was owed a reply is not forgotten: their ticket goes to the queue."""
    for ticket_id in outbox.dismiss(connection, key) if key else outbox.dismiss_all(connection, channel):
        reopen(connection, ticket_id, f"{by} dismissed it.")
    audit.append(connection, by, "delivery.dismissed", **({"delivery": key} if key else {"channel": channel}))


def _take_back(connection: Connection, ticket_id: str, status: Status, reason: str) -> None:
    """The outcome must not say that the customer was told something that they were not."""
    record = decisions.lock(connection, ticket_id)
    if record.outcome.status in (Status.ANSWERED, Status.ASKED, Status.RESOLVED):
        replies.mark_latest(connection, ticket_id, "undelivered")
        untold = record.outcome.model_copy(update={"status": status, "reason": reason, "reply": None})
        cause = Cause.UNDELIVERED if status is Status.NEEDS_HUMAN else None
        decisions.move(connection, record.ticket, untold, cause=cause)


def _restore(connection: Connection, outcome: Outcome) -> None:
    """A reply that was given up has arrived on a retry, so nobody need write it again."""
    record = decisions.lock(connection, outcome.id)
    if (
        record.outcome.status is Status.NEEDS_HUMAN
        and reviews.get(connection, outcome.id).cause == Cause.UNDELIVERED
    ):
        told = record.ticket.origin.model_copy(update={"channel": None})  # or the reply would be queued again
        decisions.move(connection, record.ticket.model_copy(update={"origin": told}), outcome)
