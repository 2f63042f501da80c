"""Delivering the outbox."""

from contextlib import suppress

import anyio
from sqlalchemy import Connection

from shortrein.channels.channel import Delivered, Undelivered
from shortrein.core.errors import UnavailableError
from shortrein.core.outcome import Status
from shortrein.runtime.service import Service
from shortrein.store import decisions, outbox, tickets
from shortrein.store.outbox import Message
from shortrein.telemetry.logs import log_failure

MAX_TRIES = 8
SEND_SECONDS = 120


async def deliver(service: Service) -> None:
    while service.channels:
        rings = service.progress.rings
        with suppress(UnavailableError):
            await deliver_due(service)
        await service.progress.wait(rings, service.settings.poll_seconds)


async def deliver_due(service: Service) -> None:
    while message := await service.database.write(outbox.claim, list(service.channels), SEND_SECONDS):
        try:
            result = await anyio.to_thread.run_sync(service.channels[message.channel].send, message)
        except Exception as error:
            log_failure(f"Message {message.key} was not sent", error)
            result = Undelivered(f"The channel raised {type(error).__name__}.")
        await service.database.write(_record, message, result)


def _record(connection: Connection, message: Message, result: Delivered | Undelivered) -> None:
    if isinstance(result, Delivered):
        outbox.settle(connection, message, "delivered")
    elif not result.permanent and message.attempts < MAX_TRIES:
        outbox.settle(connection, message, "pending", result.reason, retry_in=3**message.attempts)
    elif outbox.settle(connection, message, "failed", result.reason):
        record = tickets.get(connection, message.ticket_id)
        reopened = {"status": Status.NEEDS_HUMAN, "reason": f"Our reply was not delivered: {result.reason}"}
        decisions.move(
            connection, record.ticket, record.outcome.model_copy(update={**reopened, "reply": None})
        )
