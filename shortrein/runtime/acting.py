"""Carrying out approved actions: recheck, execute, read back, and only then tell the customer."""

from collections.abc import Callable
from typing import TypeVar

import anyio
from sqlalchemy import Connection

from shortrein.core.action import ActionData, Executor, Refused
from shortrein.core.errors import ConflictError
from shortrein.core.evidence import Evidence
from shortrein.core.outcome import Outcome, Status
from shortrein.core.result import Failed, Found, Nothing
from shortrein.core.verdict import Propose
from shortrein.pipeline.verifier import whole_reply
from shortrein.runtime.recheck import objection_to
from shortrein.runtime.service import Service
from shortrein.store import actions, decisions, queue, tickets
from shortrein.store.actions import Approved, State
from shortrein.store.queue import Lease
from shortrein.telemetry.logs import log_failure
from shortrein.telemetry.spans import span

T = TypeVar("T")

UNCERTAIN = "Check the order system before doing it by hand."


async def carry_out(service: Service, lease: Lease) -> None:
    record = await service.database.read(tickets.get, lease.ticket.id)
    approved = await service.database.read(actions.latest, lease.ticket.id)
    receipts, notes, stopped = [], [], False
    for action in approved:
        with span("action", ticket=lease.ticket.id, key=action.key):
            state, result = (
                ("dropped", "Not attempted.") if stopped else await _settle(service, lease, record, action)
            )
        receipt = result if isinstance(result, Evidence) else None
        if state != action.state:
            await service.database.write(actions.finish, lease, action, state, receipt)
        receipts += [receipt.cite()] if receipt else []
        notes.append(f"{action.proposal.summary} {'Done.' if receipt else result}")
        stopped = receipt is None

    change: dict[str, object] = {"status": Status.NEEDS_HUMAN, "reason": " ".join(notes)}
    if not stopped:
        reply = whole_reply(Propose(tuple(action.proposal for action in approved), record.attempt.draft))
        change |= {"status": Status.RESOLVED, "reply": reply.text, "citations": (*reply.citations, *receipts)}
    await service.database.write(_close, lease, record.outcome.model_copy(update=change))


async def _settle(
    service: Service, lease: Lease, record: tickets.Record, action: Approved
) -> tuple[State, Evidence | str]:
    """The action's final state, with its receipt or with what a person needs to know."""
    executor, customer = service.loaded.desk.executor, record.attempt.customer
    if action.receipt:
        return "done", action.receipt
    if action.state not in ("approved", "sent"):
        return action.state, f"It ended {action.state} before a restart. {UNCERTAIN}"
    if executor is None or customer is None or lease.attempts > service.settings.max_attempts:
        return "uncertain" if action.state == "sent" else "dropped", f"It could not be completed. {UNCERTAIN}"

    if action.state == "approved":
        if problem := await objection_to(service, record, action.proposal):
            return "dropped", f"Not done: {problem}"
        try:
            await service.database.write(actions.begin, lease, action)
        except ConflictError as error:
            return "dropped", f"Not done: {error}."
    return await _send(service, executor, action, customer)


async def _send(
    service: Service, executor: Executor, action: Approved, customer: str
) -> tuple[State, Evidence | str]:
    async def ask(method: Callable[[ActionData, str, str], T]) -> T | Failed:
        with anyio.move_on_after(service.settings.deadline_seconds):
            try:
                arguments = (action.proposal.action, customer, action.key)
                return await anyio.to_thread.run_sync(method, *arguments, abandon_on_cancel=True)
            except Exception as error:
                log_failure(f"Action {action.key} failed", error)
                return Failed("error", f"The executor raised {type(error).__name__}.")
        return Failed("timeout", "The order system did not answer.")

    # After a crash, only a receiver that enforces the key may be sent the action again.
    if action.state == "approved" or executor.idempotent:
        sent = await ask(executor.execute)
        if isinstance(sent, Refused):
            return "refused", f"Not done: {sent.reason}"
    match await ask(executor.read_back):
        case Found(receipt):
            return "done", receipt
        case Nothing(reason) | Failed(reason=reason):
            return "uncertain", f"It is not known whether this was done. {reason} {UNCERTAIN}"


def _close(connection: Connection, lease: Lease, outcome: Outcome) -> None:
    queue.fence(connection, lease)
    decisions.move(connection, lease.ticket, outcome)
