"""A reviewer as a reader: any procedure, started on any ticket, and worked out by the desk's own code."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, Self

import anyio
from pydantic import JsonValue, ValidationError
from sqlalchemy import Connection

from shortrein.core.action import refunded
from shortrein.core.attempt import UNKNOWN, Attempt, Classification, NoJournal
from shortrein.core.errors import ConflictError, InputError, UnavailableError
from shortrein.core.evidence import Failed, Found
from shortrein.core.outcome import Outcome
from shortrein.core.reading import Reading, RequestData
from shortrein.core.review import Attachment, Review, Ruling, Start, Worksheet
from shortrein.core.status import Cause, Status
from shortrein.core.ticket import address_in
from shortrein.core.values import Frozen, digest, explain
from shortrein.core.verdict import Answer, Ask, Close, Escalate, Propose, Verdict
from shortrein.desk.definition import Case
from shortrein.dialogue import forms
from shortrein.dialogue.dialogue import Dialogue, Understood
from shortrein.dialogue.forms import Form
from shortrein.dialogue.listings import Listings, LookupFailedError
from shortrein.dialogue.procedures import Procedure, kind_of
from shortrein.pipeline.context import RunContext
from shortrein.pipeline.decide import fulfil
from shortrein.pipeline.steps import identify, understand
from shortrein.pipeline.verifier import whole_reply
from shortrein.runtime.actions import offered
from shortrein.runtime.rulings import (
    MAY_HAVE_HAPPENED,
    Decided,
    departures,
    refund_limit,
    refuse_if_unread,
    require_reason,
)
from shortrein.runtime.service import Service
from shortrein.store import actions, audit, decisions, follow_ups, reviews, tickets
from shortrein.store.erasure import ERASED
from shortrein.store.keys import Caller
from shortrein.store.tickets import Record
from shortrein.tools.toolbox import Toolbox

_UNREAD = Classification(category=UNKNOWN, confidence=1, layer="reviewer", reason="A person read it.")


class ListedProcedure(Frozen):
    name: str
    description: str
    category: str
    slots: list[str]
    workers: list[str]
    actions: list[str]
    public: bool
    staff_only: bool


def procedures(service: Service) -> list[ListedProcedure]:
    dialogue = service.loaded.desk.dialogue
    return [
        ListedProcedure(
            name=each.name,
            description=each.description,
            category=each.category,
            slots=list(each.slots),
            workers=[member.value.name for member in each.workers],
            actions=[kind_of(kind) for kind in each.actions],
            public=each.public,
            staff_only=each.staff_only,
        )
        for each in (dialogue.procedures.values() if dialogue else ())
    ]


class Section(Frozen):
    name: str
    records: list[list[str]]
    """What is known of each, a sentence at a time."""


@dataclass(frozen=True)
class Workbench:
    """One ticket, with its sender identified."""

    service: Service
    dialogue: Dialogue
    record: Record
    customer: str | None

    @classmethod
    async def open(cls, service: Service, ticket_id: str) -> Self:
        record = await service.database.read(tickets.get, ticket_id)
        if (dialogue := service.loaded.desk.dialogue) is None:
            raise ConflictError("This desk is not made of procedures, so none can be started.")
        if record.ticket.sender == ERASED:
            raise ConflictError("This ticket is erased.")
        work = RunContext(service.loaded, record.ticket, NoJournal())
        if record.attempt.customer is None and isinstance(failure := await identify(work, _UNREAD), Escalate):
            raise UnavailableError(failure.reason)
        return cls(service, dialogue, record, record.attempt.customer or work.attempt.customer)

    async def panel(self) -> list[Section]:
        """The customer's records, as the desk has declared them."""
        if (worker := self.service.loaded.desk.panel) is None or self.customer is None:
            return []
        with self._explained():
            result = await worker.run(worker.task(worker.args()), self._work().broker)
            if isinstance(result, Failed):
                raise LookupFailedError(result)
        return [
            Section(name=name, records=[[fact.text for fact in record.facts()] for record in records])
            for name, records in (result.value if isinstance(result, Found) else ())
        ]

    def read_so_far(self) -> Sequence[RequestData]:
        """The ticket's reading, however doubtful; without one, the requests behind its proposals."""
        attempt = self.record.attempt
        reading = attempt.reading or self.dialogue.restate([it.action for it in attempt.proposals]).reading
        return [it for it in reading.requests if it.procedure in self.dialogue.procedures]

    async def best_guess(self, name: str) -> dict[str, JsonValue]:
        """The slots of this procedure, as the reader would fill them had it chosen it."""
        procedure, attempt = self._procedure(name), self.record.attempt
        read = list(self.read_so_far())
        if attempt.classification and not procedure.staff_only and name not in (it.procedure for it in read):
            work = self._work()
            told = attempt.classification.model_copy(update={"category": name, "layer": "reviewer"})
            case = Case(work.ticket, work.text, told, self.customer is not None, work.loaded.router)
            if isinstance(brief := await understand(work, case), Understood):
                read += brief.reading.requests
        read.sort(key=lambda request: request.procedure == name)
        return {slot: value for it in read for slot, value in it.slots.items() if slot in procedure.slots}

    async def form(self, name: str, slots: dict[str, JsonValue]) -> Form:
        work = self._work(slots)
        with self._explained():
            return await forms.draw(self._procedure(name), slots, self._listings(work), work.message)

    async def work_out(self, requests: Sequence[RequestData]) -> "WorkedOut":
        work = self._work(*(request.slots for request in requests))
        listings, complete = self._listings(work), []
        with self._explained():
            for request in requests:
                complete.append(await self._completed(request, listings, work.message))
            reading = Reading(reader="reviewer", requests=tuple(complete))
            verdict = await fulfil(work, Understood(reading, work.message, listings.all))
        found = {name: getattr(work.attempt, name) for name in ("plan", "reports", "calls", "evidence")}
        ending = {
            "proposals": verdict.proposals if isinstance(verdict, Propose) else (),
            "draft": getattr(verdict, "draft", None),
        }
        change = {**found, **ending, "reading": reading, "customer": self.customer}
        return WorkedOut(verdict, self.record.attempt.model_copy(update=change))

    async def _completed(self, request: RequestData, listings: Listings, words: str) -> RequestData:
        """With the choices to offer for what it lacks. Nothing is guessed, and no value is dropped."""
        procedure = self._procedure(request.procedure)
        slots: dict[str, JsonValue] = {
            name: it for name, it in request.slots.items() if it not in (None, "", [])
        }
        for name, value in slots.items():
            if name in procedure.slots and isinstance(value, list) and not procedure.slots[name].many:
                raise InputError(f"{procedure.name} takes one {name}. Send a request for each.")
        lacking = [name for name, slot in procedure.slots.items() if slot.required and name not in slots]
        fields = (await forms.draw(procedure, slots, listings, words)).fields if lacking else ()
        missing = {
            name: tuple(dict.fromkeys(str(it.value) for f in fields if f.slot == name for it in f.choices))
            for name in lacking
        }
        return RequestData(procedure=procedure.name, slots=slots, missing=missing, asked=not lacking)

    def _procedure(self, name: str) -> Procedure:
        if (procedure := self.dialogue.procedures.get(name)) is None:
            raise InputError(
                f"There is no procedure {name!r}. Choose from {', '.join(self.dialogue.procedures)}."
            )
        if self.customer is None and not procedure.public:
            raise InputError("The sender is not a known customer. Attach the ticket to one first.")
        return procedure

    def _work(self, *given: dict[str, JsonValue]) -> RunContext[Understood]:
        """A record that a reviewer gives is listed, as one that the customer gives would be."""
        work = RunContext[Understood](self.service.loaded, self.record.ticket, NoJournal())
        work.broker.words += "".join(f"\n{value}" for slots in given for value in slots.values())
        work.attempt.classification = self.record.attempt.classification
        work.attempt.customer = self.customer
        return work

    def _listings(self, work: RunContext) -> Listings:
        return Listings(Toolbox(work.broker, "reviewer", [], None))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with anyio.fail_after(self.service.settings.deadline_seconds):
                yield
        except TimeoutError:
            raise UnavailableError("Working it out took too long. Try again.") from None
        except LookupFailedError as error:
            raise UnavailableError(
                f"The customer's records could not be read: {error.failure.reason}"
            ) from None
        except ValidationError as error:
            raise InputError(f"{explain(error.errors())}.") from None


@dataclass(frozen=True)
class WorkedOut:
    verdict: Verdict
    attempt: Attempt

    @property
    def worksheet(self) -> Worksheet:
        verdict = self.verdict
        if not isinstance(verdict, Answer | Ask | Propose):
            reason = verdict.reason if isinstance(verdict, Escalate | Close) else "It leads to nothing."
            return Worksheet(ending="nothing", reason=reason)
        ending: Literal["proposal", "question", "answer"] = (
            "proposal"
            if isinstance(verdict, Propose)
            else "question"
            if isinstance(verdict, Ask)
            else "answer"
        )
        reply, proposals = whole_reply(verdict).text, self.attempt.proposals
        fingerprint = digest([reply, *(proposal.fingerprint() for proposal in proposals)])
        return Worksheet(ending=ending, proposals=proposals, reply=reply, fingerprint=fingerprint)


async def start(service: Service, ticket_id: str, wanted: Start, caller: Caller) -> Outcome:
    """Put what these requests lead to up for review, in place of whatever waited there."""
    bench = await Workbench.open(service, ticket_id)
    worked = await bench.work_out(wanted.requests)
    require_reason(departures(bench.dialogue, wanted.requests), wanted.note)
    if worked.worksheet.ending == "nothing":
        raise InputError(f"That cannot be done. {worked.worksheet.reason}")
    if wanted.approve not in (None, worked.worksheet.fingerprint):
        raise ConflictError("It now works out differently from what you saw. Read it again, then approve.")
    return await _commit(bench, worked, wanted, caller)


async def follow_up(service: Service, ticket_id: str, caller: Caller) -> Outcome:
    """What the ticket's actions awaited has happened. It is approved too, if the caller could do that."""
    bench = await Workbench.open(service, ticket_id)
    if not (awaited := await service.database.read(follow_ups.of_ticket, ticket_id)):
        raise ConflictError("This ticket awaits nothing. It may have been recorded already.")
    worked = await bench.work_out([it.request for it in awaited])
    sheet, limit = worked.worksheet, refund_limit(service, caller.role)
    if sheet.ending != "proposal":
        raise ConflictError(f"That cannot be done. {sheet.reason or sheet.reply}")
    promised = refunded([it.proposal for it in awaited])
    may_approve = refunded(sheet.proposals) <= (promised if limit is None else min(promised, limit))
    wanted = Start(
        requests=tuple(it.request for it in awaited), approve=sheet.fingerprint if may_approve else None
    )
    return await _commit(bench, worked, wanted, caller, only_if_settled=True)


async def attach(service: Service, ticket_id: str, wanted: Attachment, by: str) -> None:
    """A person vouches that this one ticket is that customer's. Its review stays open."""
    if (await Workbench.open(service, ticket_id)).customer is not None:
        raise ConflictError("This ticket is a known customer's already.")
    address = address_in(wanted.address.strip()) or ""
    found = await anyio.to_thread.run_sync(service.loaded.desk.identify, address, abandon_on_cancel=True)
    if isinstance(found, Failed):
        raise UnavailableError(f"The customer could not be looked up: {found.reason}")
    if not (address and isinstance(found, Found)):
        raise InputError(f"No customer has the address {wanted.address}.")
    customer = found.value

    def record_it(connection: Connection) -> None:
        record = decisions.lock(connection, ticket_id)
        review = reviews.get(connection, ticket_id)
        if record.attempt.customer is not None or review.kind == "alarm":
            raise ConflictError("This ticket cannot be attached to another customer.")
        reviews.close(connection, review, "attach", by, note=wanted.how)
        decisions.attach(
            connection, ticket_id, address, record.attempt.model_copy(update={"customer": customer})
        )
        outcome = record.outcome.model_copy(
            update={"reason": f"{by} attached it to {address}.", "reply": None}
        )
        decisions.move(
            connection, record.ticket, outcome, urgent=review.urgent, cause=Cause.ATTACHED, quietly=True
        )
        reviews.claim(connection, ticket_id, by)
        audit.append(connection, by, "ticket.attached", ticket=ticket_id, review=review.id)

    await service.database.write(record_it)


async def stop_waiting(service: Service, ticket_id: str, by: str) -> None:
    def forget(connection: Connection) -> None:
        decisions.lock(connection, ticket_id)
        if follow_ups.forget(connection, [ticket_id]):
            audit.append(connection, by, "follow_up.dropped", ticket=ticket_id)

    await service.database.write(forget)


async def _commit(
    bench: Workbench, worked: WorkedOut, wanted: Start, caller: Caller, *, only_if_settled: bool = False
) -> Outcome:
    service, ticket = bench.service, bench.record.ticket
    names = [request.procedure for request in wanted.requests]

    def put_up(connection: Connection) -> Outcome:
        record = decisions.lock(connection, ticket.id)
        review = next((it for it in reviews.of_ticket(connection, ticket.id) if it.decision is None), None)
        _refuse_if_busy(connection, record, bench.record, review)
        if review and only_if_settled:
            raise ConflictError("This ticket has an open review. Decide that first.")
        reviews.refuse_if_held(connection, ticket.id, caller.name)
        if review:
            reviews.close(connection, review, "edit", caller.name, note=wanted.note)
        if wanted.approve and review:
            refuse_if_unread(connection, review, wanted.seen)

        decisions.replace_attempt(connection, ticket.id, worked.attempt)
        why = " ".join(
            filter(None, [f"Started by {caller.name}.", wanted.note and f"Reason: “{wanted.note}”"])
        )
        change, cause = _waiting(worked, why)
        outcome = record.outcome.model_copy(update={"reply": None, **change})
        urgent = bool(review and review.urgent)
        decisions.move(connection, ticket, outcome, urgent=urgent, cause=cause, quietly=bool(wanted.approve))
        if review and review.owner:
            reviews.claim(connection, ticket.id, caller.name)
        audit.append(connection, caller.name, "procedure.started", ticket=ticket.id, procedures=list(names))
        if not wanted.approve:
            return outcome
        opened = reviews.get(connection, ticket.id)
        ruling = Ruling(decision="approve", text=wanted.text, seen=wanted.seen)
        return Decided(opened, ruling, caller.name, refund_limit(service, caller.role)).apply(connection)

    outcome = await service.database.write(put_up)
    service.work.ring()
    service.progress.ring()
    return outcome


def _refuse_if_busy(connection: Connection, now: Record, then: Record, review: Review | None) -> None:
    if now.outcome.status.in_motion or now.outcome != then.outcome:
        raise ConflictError("This ticket is being worked on. Look at it again in a moment.")
    if now.outcome.status is Status.IGNORED and now.ticket.origin.automatic:
        raise ConflictError("A machine sent this mail, so nobody would read a reply.")
    if review and review.kind == "alarm":
        raise ConflictError("This is an alarm. Close it once you have looked into it.")
    if any(action.state == "uncertain" for action in actions.of_ticket(connection, now.ticket.id)):
        raise ConflictError(MAY_HAVE_HAPPENED)


def _waiting(worked: WorkedOut, why: str) -> tuple[dict[str, object], Cause]:
    """The change to the outcome that puts this up for review."""
    if isinstance(worked.verdict, Propose):
        return offered(worked.attempt, why), Cause.EDIT
    change = {"status": Status.NEEDS_HUMAN, "reason": why, "plan": worked.attempt.plan}
    cause = Cause.HELD_QUESTION if isinstance(worked.verdict, Ask) else Cause.HELD_ANSWER
    return {**change, "actions": (), "citations": ()}, cause
