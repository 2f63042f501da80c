"""From a ticket to a verdict, for any desk that is made of procedures.

A reader gives the requests. The plan, the question for a missing slot and the recheck of an action all follow
from their declarations.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import MISSING, dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import anyio
from pydantic import JsonValue, ValidationError

from shortrein.core.action import Action, ActionData, Proposal
from shortrein.core.attempt import UNKNOWN, Classification
from shortrein.core.errors import DeskError, InputError
from shortrein.core.evidence import Draft, Record, Statement
from shortrein.core.outcome import MAX_SUBTASKS, Subtask
from shortrein.core.reading import Reading, RequestData
from shortrein.core.status import Cause
from shortrein.core.ticket import Ticket
from shortrein.core.turns import LONG, turn
from shortrein.core.verdict import Answer, Ask, Close, Escalate, Propose, Verdict, Withdraw
from shortrein.dialogue.filling import ForeignRecordError, Message
from shortrein.dialogue.listings import Listings, LookupFailedError, UnlistedError, task_for
from shortrein.dialogue.matching import terms
from shortrein.dialogue.model_reader import Material, ModelReader
from shortrein.dialogue.network import Thresholds, joined
from shortrein.dialogue.procedures import (
    Ending,
    FromSlot,
    MissingSlotError,
    Procedure,
    Slot,
    bound_fields,
    kind_of,
)
from shortrein.dialogue.reader import MOST_CHARACTERS, LocalReader
from shortrein.dialogue.replies import Replies
from shortrein.llm.client import ModelClient
from shortrein.llm.jobs import READ
from shortrein.routing.router import Router, Rule
from shortrein.routing.sentences import looks_english, looks_foreign
from shortrein.tools.toolbox import Toolbox
from shortrein.tools.worker import Findings

_BY_HAND = "Your own system will not be changed. Do this there first, and approve once it is done: {}"
_CERTAIN = Thresholds(reply=0, proposal=0)
_SURELY_NOT_OURS = 0.99
_BEYOND_A_SECOND_READING = 0.9
"""Most of the local reader's mistakes lie under this, so a qualified model reads such tickets again."""

_Tried = tuple[RequestData, object]
"""A request, and the gist of how it would end."""


@dataclass(frozen=True)
class Understood:
    reading: Reading
    words: str = ""
    listed: Sequence[Record] = ()
    """The records that the slots were chosen among, for a question to offer."""
    thresholds: Thresholds = _CERTAIN
    last_reply: str | None = None
    local: "Understood | None" = None
    """Beside a model's reading, the local reader's, if the same plan can serve it."""

    def held_to(self, threshold: float) -> "Understood":
        return replace(self, thresholds=Thresholds(reply=threshold, proposal=threshold))


class OnlyUnanswered(Escalate):
    """Nothing is left of a ticket but an open question. The draft holds the answers to the rest."""


@dataclass(frozen=True)
class Dialogue:
    procedures: Mapping[str, Procedure]
    reader: LocalReader
    model_reader: ModelReader
    replies: Replies
    given: Sequence[object]
    today: Callable[[], date]
    name_in: Callable[[Sequence[Record]], str | None]
    """The customer's name, from the records that were found."""
    by_hand: bool = False
    """Whether an action changes only our copy of some exports, so that a person must make the real change."""
    resources: Path | None = None
    """The folder that came with the code, with the examples that its reader was trained on."""

    def __post_init__(self) -> None:
        supplied = (Findings, Replies, *map(type, self.given))
        owners: dict[str, str] = {}
        for name, each in self.procedures.items():
            if lacking := [kind for kind in each.needs if kind not in supplied]:
                raise DeskError(f"The procedure {name} takes a {lacking[0].__name__}. List one in `given`.")
            for kind in map(kind_of, each.actions):
                if owners.setdefault(kind, name) != name:
                    remedy = "Let one own it, and the other call that one"
                    raise DeskError(
                        f"The procedures {owners[kind]} and {name} both declare {kind}. {remedy}."
                    )

    # Reading

    def open_requests(self, ticket: Ticket) -> list[RequestData]:
        """The conversation's state: what the last message that asked for anything asked for.

        A doubt that sent it to a person stays, so that a follow-up cannot make a guess certain.
        """
        for last in reversed(ticket.history):
            if (reading := last.reading) is None:
                continue
            if reading.withdraws:
                break
            about = [
                it for it in reading.requests if (p := self.reader.procedures.get(it.procedure)) and p.slots
            ]
            if about:
                sure = min(reading.confidence, *(it.confidence for it in about)) if last.with_a_person else 1
                return [it.model_copy(update={"asked": last.was_asked, "confidence": sure}) for it in about]
        return []

    def classify(self, ticket: Ticket, text: str, router: Router) -> Classification:
        if requests := ticket.origin.requests:
            if (known := self.procedures.get(requests[0].procedure)) is None:
                raise DeskError(f"This desk has no procedure {requests[0].procedure}.")
            return Classification(
                category=known.category, confidence=1, layer="reviewer", reason="The desk opened it."
            )
        return self.reader.classify(_subject(ticket), text, self.open_requests(ticket), router)

    async def understand(
        self, ticket: Ticket, text: str, found: Classification, known: bool, router: Router, tools: Toolbox
    ) -> Understood | Verdict:
        if known and ticket.origin.requests and not ticket.rerouted_to:
            return Understood(Reading(reader="reviewer", requests=ticket.origin.requests))
        models = tools.models if found.layer != "reviewer" and len(text) <= MOST_CHARACTERS else None
        if not found.odds and found.layer != "reviewer" and not models:
            return Escalate(Cause.UNKNOWN, found.reason)
        flags = {label: chance for label, chance in found.odds.items() if "=" in label}
        whole, mail = joined(_subject(ticket), text)[0], f"{ticket.subject}\n{ticket.body}"
        message = Message(whole, mail, flags, self.today(), self.replies.currency)
        listings = Listings(tools, known)
        last_reply = next((it.text for it in ticket.history[-1:] if it.speaker == "desk"), None)

        def understood(reading: Reading, thresholds: Thresholds) -> Understood | Escalate:
            if allowed := reading if known else self._for_a_stranger(reading):
                return Understood(allowed, message.text.strip(), listings.all, thresholds, last_reply)
            return Escalate(Cause.UNKNOWN_SENDER, f"{ticket.sender} is not the address of a known customer.")

        material = Material(found, message, self.open_requests(ticket), ticket.history, listings)
        try:
            reading, thresholds = await self._read_locally(material), self.reader.thresholds(router)
            local = understood(reading, thresholds)
            if not (
                models and self._needs_a_model(material, Understood(reading, thresholds=thresholds), models)
            ):
                return local
            second = None
            with suppress(LookupFailedError):  # the local reader had all that it needed
                second = await self.model_reader.read(material, models)
        except ForeignRecordError as error:
            return Escalate(
                Cause.FOREIGN_RECORD, f"It gives the id of a record ({error}) that is not the sender's."
            )
        except LookupFailedError as error:
            return Escalate(
                Cause.SOURCE_FAILED, f"The sender's records could not be read: {error.failure.reason}"
            )
        if not isinstance(second, Reading):
            return second.to_a_person() if isinstance(second, Rule) else local
        brief = understood(second, _CERTAIN)
        if isinstance(brief, Escalate) or isinstance(local, Escalate):
            return brief
        return self._beside(brief, local, trusted=models.is_trusted(READ.name))

    async def _read_locally(self, material: Material) -> Reading:
        """The reader starts again after each lookup, or it would hold a turn that the worker needs."""
        given = material.found, material.message, material.before, material.listings.at_hand
        while True:
            try:
                async with turn(LONG):
                    return await anyio.to_thread.run_sync(self.reader.read, *given)
            except UnlistedError as wanted:
                await material.listings.fetch(wanted.source, wanted.task)

    def _for_a_stranger(self, reading: Reading) -> Reading | None:
        """None if it needs a customer's data."""
        if not all(self.procedures[request.procedure].public for request in reading.requests):
            return None
        public = [it for it in reading.alternatives if self.procedures[it.procedure].public]
        doubt = max((it.confidence for it in reading.alternatives if it not in public), default=0)
        change = {"alternatives": tuple(public), "confidence": min(reading.confidence, 1 - doubt)}
        return reading.model_copy(update=change)

    def _needs_a_model(self, material: Material, local: Understood, models: ModelClient) -> bool:
        """A conversation that a model has read stays with it: its state holds no marked words."""
        if not models.can_do(READ):
            return False
        read_before = any(it.reading and it.reading.reader == "model" for it in material.turns)
        if models.settings.reads == "first" or read_before or looks_foreign(material.message.text):
            return True
        reading = local.reading
        if reading.leftover and not reading.requests and models.settings.route == "adaptive":
            return material.found.odds.get(UNKNOWN, 0) < _SURELY_NOT_OURS or not looks_english(
                material.message.text
            )
        if models.has_qualified:
            local = local.held_to(max(local.thresholds.reply, _BEYOND_A_SECOND_READING))
        return bool(reading.leftover) or self._in_doubt(local) or any(it.missing for it in reading.requests)

    def _beside(self, brief: Understood, local: Understood, *, trusted: bool) -> Understood:
        """Beside a qualified model, the local reading is worked out only if it could be an action."""
        theirs = [self.procedures[request.procedure] for request in self._considered(local)]
        if local.reading.leftover or (trusted and any(each.public or not each.slots for each in theirs)):
            return brief
        every = [*theirs, *(self.procedures[request.procedure] for request in brief.reading.requests)]
        has_room = len({member for each in every for member in each.workers}) <= MAX_SUBTASKS
        return replace(brief, local=local) if has_room else brief

    def categorise(self, brief: Understood) -> str:
        reading = brief.reading
        likelier_than_not = sum(it.confidence for it in (*reading.requests, *reading.alternatives)) > 0.5
        asked = {it.procedure for it in reading.requests if likelier_than_not and not reading.leftover}
        return next((each.category for name, each in self.procedures.items() if name in asked), UNKNOWN)

    def restate(self, actions: Sequence[ActionData]) -> Understood:
        """The requests that would have these actions proposed."""
        requests = []
        for data in actions:
            owner, kind = self.owner_of(data)
            action = kind.model_validate(data).model_dump(mode="json")
            ties = [(tie.name, action[name]) for name, tie in bound_fields(kind) if isinstance(tie, FromSlot)]
            slots = {name: value for name, value in ties if value is not None and name in owner.slots}
            requests.append(RequestData(procedure=owner.name, slots=slots, asked=True))
        return Understood(Reading(reader="reviewer", requests=tuple(requests)))

    def after_edit(self, reading: Reading | None, wanted: Sequence[ActionData]) -> Reading:
        """What a ticket asks for, once a reviewer wants these actions.

        "Add 3 seats" is still that, though its action belongs to the procedure that sets their number.
        """
        stated = self.restate(wanted).reading
        if reading is None or reading.leftover or not len(reading.requests) == len(wanted) == 1:
            return stated
        read, owner = self.procedures.get(reading.requests[0].procedure), self.owner_of(wanted[0])[0]
        return reading if read and not read.actions and read.category == owner.name else stated

    def owner_of(self, action: ActionData) -> tuple[Procedure, type[Action]]:
        for each in self.procedures.values():
            for kind in each.actions:
                if kind_of(kind) == action.get("kind"):
                    return each, kind
        raise InputError(f"This desk has no action of the kind {action.get('kind')!r}.")

    # Planning

    def plan(self, brief: Understood) -> list[Subtask]:
        """Each worker once, for all the requests that need it. Alternatives are served if there is room."""
        reading = brief.reading
        requests = [*self._considered(brief), *(self._considered(brief.local) if brief.local else ())]
        needed = dict.fromkeys(
            member for it in reading.requests for member in self.procedures[it.procedure].workers
        )
        useful = dict.fromkeys(member for it in requests for member in self.procedures[it.procedure].workers)
        subtasks = []
        for member in useful if len(useful) <= MAX_SUBTASKS else needed:
            theirs = [request for request in requests if member in self.procedures[request.procedure].workers]
            if (task := task_for(member, theirs, brief.words)) is not None:
                subtasks.append(member.value.task(task))
        return subtasks

    def _considered(self, brief: Understood) -> list[RequestData]:
        return [*brief.reading.requests, *(brief.reading.alternatives if self._in_doubt(brief) else ())]

    def _in_doubt(self, brief: Understood) -> bool:
        reading = brief.reading
        sure = [it.confidence for it in reading.requests] + [1 - it.confidence for it in reading.alternatives]
        return min([reading.confidence, *sure]) < brief.thresholds.reply

    # Drafting

    def draft(self, brief: Understood, findings: Findings) -> Verdict:
        reading = brief.reading
        if reading.withdraws:
            is_sure = reading.confidence >= brief.thresholds.proposal
            return (
                Withdraw()
                if is_sure
                else Escalate(Cause.UNSURE, "The customer may be withdrawing a request.")
            )
        records = findings.records(Record)
        order = list(self.procedures)
        requests = sorted(reading.requests, key=lambda request: order.index(request.procedure))
        endings = [self._run(request, brief, findings, records) for request in requests]
        verdict = self._joined(requests, endings, self.name_in([*records, *brief.listed]))
        suggestion = verdict.draft if isinstance(verdict, Answer | Ask | Escalate) else None
        if reading.leftover:
            return Escalate(Cause.UNKNOWN, reading.leftover, suggestion)
        if isinstance(verdict, Answer | Ask) and verdict.draft.text == brief.last_reply:
            return Escalate(Cause.NOT_UNDERSTOOD, "We would only repeat our last reply.")
        asks = reading.reader == "local" and any(word.endswith("?") for word in brief.words.split())
        if asks and isinstance(verdict, Close):
            return Escalate(Cause.UNSURE, "It seems to need no reply, but it holds a question.")
        others = reading.alternatives if self._in_doubt(brief) else ()
        chosen = [(it, _gist(ending)) for it, ending in zip(requests, endings, strict=True)]
        rivals = [(it, _gist(self._run(it, brief, findings, records))) for it in others]
        confidence = min(reading.confidence, _confidence(chosen, rivals))
        needed = brief.thresholds.proposal if isinstance(verdict, Propose) else brief.thresholds.reply
        if confidence < needed and isinstance(verdict, OnlyUnanswered):
            return Escalate(verdict.cause, verdict.reason, suggestion)
        if confidence < needed and not isinstance(verdict, Escalate):
            guess = " and ".join(dict.fromkeys(request.procedure for request in requests))
            odds = f"{min(confidence, needed - 0.01):.0%} sure, where {needed:.0%} is needed"
            return Escalate(
                Cause.UNSURE, f"The best guess is “{guess.replace('_', ' ')}”: {odds}.", suggestion
            )
        return verdict

    def _run(
        self, data: RequestData, brief: Understood, findings: Findings, records: Sequence[Record]
    ) -> Ending:
        each = self.procedures[data.procedure]
        try:
            values = _bound(each, data, records)
        except InputError as error:
            return Escalate(Cause.INVALID_ACTION, str(error))
        request = each.request(**values)
        object.__setattr__(request, "asked", data.asked)
        supplied = {type(it): it for it in (findings, self.replies, *self.given)}
        try:
            ending = each.run(request, *(supplied[kind] for kind in each.needs))
        except MissingSlotError:
            return self._question(each, data, values, [*records, *brief.listed])
        if not isinstance(ending, Proposal):
            return ending
        workings = (*ending.workings, *[_BY_HAND.format(ending.summary)] * self.by_hand)
        return ending.model_copy(
            update={"procedure": self.owner_of(ending.action)[0].name, "workings": workings}
        )

    def _question(
        self, each: Procedure, data: RequestData, values: dict[str, Any], records: Sequence[Record]
    ) -> Ask | Escalate:
        """One message asks for all that is missing, as far as the choices can be known yet."""
        questions = []
        known = {name: value for name, value in values.items() if value is not MISSING}
        for slot in each.slots.values():
            parent = slot.within or slot.instead_of
            if slot.name in known or (parent and parent not in known):
                continue
            among = known[slot.within].parts if slot.within else records
            by_key = {record.key: record for record in among if type(record) is slot.type}
            choices = [by_key[key] for key in data.missing.get(slot.name, ()) if key in by_key]
            noun = slot.name.replace("_", " ")
            if slot.is_choice and not choices:
                lack = f"no {slot.type.__name__.lower()} {'fits its words' if by_key else 'was found'}"
                return Escalate(Cause.NO_ANSWER, f"It asks for {each.name}, and {lack}.")
            names = (
                f"ask.{each.name}.{slot.name}",
                f"ask.{slot.name}",
                "ask.any_choice" if choices else "ask.any_value",
            )
            template = next(name for name in names if name in self.replies)
            questions.append(self.replies(template, **{**known, "slot": noun, "choices": choices}))
        return Ask(Draft.of(*questions))

    def _joined(
        self, requests: Sequence[RequestData], endings: Sequence[Ending], name: str | None
    ) -> Verdict:
        """A part that needs a person takes the whole ticket there, and a question comes before any action."""
        proposals = list({_gist(it): it for it in endings if isinstance(it, Proposal)}.values())
        answers = [
            ending
            for request, ending in zip(requests, endings, strict=True)
            if isinstance(ending, Statement) and not self._is_outdated(request, proposals)
        ]

        def letter(*statements: Statement) -> Draft:
            return self.replies.letter(Draft.of(*statements), name)

        if stop := next((ending for ending in endings if isinstance(ending, Escalate)), None):
            draft = letter(*answers, *(stop.draft.statements if stop.draft else ()))
            is_open = all(
                isinstance(it, Statement)
                or (isinstance(it, Escalate) and it.cause == Cause.UNANSWERED and not it.draft)
                for it in endings
            )
            kind = OnlyUnanswered if is_open else Escalate
            return kind(stop.cause, stop.reason, draft if draft.statements else None, stop.urgent)
        if questions := [
            it for ending in endings if isinstance(ending, Ask) for it in ending.draft.statements
        ]:
            return Ask(letter(*answers, *questions))
        claimed = Counter(claim for it in proposals for claim in it.claims)
        if twice := [it.summary for it in proposals if any(claimed[claim] > 1 for claim in it.claims)]:
            return Escalate(Cause.CONFLICT, f"These concern the same thing: {' '.join(twice)}")
        if proposals:
            framed = [
                it.model_copy(update={"confirmation": letter(*it.confirmation.statements)})
                for it in proposals
            ]
            warning = self._unheeded(requests, proposals)
            return Propose(tuple(framed), Draft.of(*answers) if answers else None, warning)
        closing = next((ending for ending in endings if isinstance(ending, Close)), None)
        return closing if closing and not answers else Answer(letter(*answers))

    def _unheeded(self, requests: Sequence[RequestData], proposals: Sequence[Proposal]) -> str | None:
        """Words for an optional choice, such as where a refund goes, that no confirmation repeats."""
        optional = {
            role
            for each in self.procedures.values()
            for slot in each.slots.values()
            if slot.source and not (slot.required or slot.many)
            for role in slot.roles
        }
        told = set(terms(" ".join(it.confirmation.text for it in proposals)))
        warnings = [
            f"Check the {span.role}: they wrote “{span.text}”."
            for request in requests
            for span in request.spans
            if span.role in optional and not told.issuperset(terms(span.text))
        ]
        return " ".join(dict.fromkeys(warnings)) or None

    def _is_outdated(self, request: RequestData, proposals: Sequence[Proposal]) -> bool:
        """An answer goes out with the confirmations, by when it may be false."""
        kinds = set(map(kind_of, self.procedures[request.procedure].outdated_by))
        about = next(iter(request.slots.values()), None)
        return any(it.action["kind"] in kinds and about in it.action.values() for it in proposals)


def _subject(ticket: Ticket) -> str:
    """It says nothing new in a reply, where it is the old request, or if the body only repeats it."""
    return "" if ticket.history or ticket.subject.strip() == ticket.body.strip() else ticket.subject


def _confidence(chosen: Sequence[_Tried], rivals: Sequence[_Tried]) -> float:
    """That of the weakest decision. Requests that would end the same way count as one, and add up.

    Whether a request comes with thanks changes nothing, so that doubt is not counted.
    """
    every = [*chosen, *rivals]
    if any(not isinstance(gist, Close) for _, gist in chosen):
        every = [(it, gist) for it, gist in every if not isinstance(gist, Close)]
    wanted = [gist for _, gist in chosen]

    def sureness(gist: object) -> float:
        support = sum(it.confidence for it, other in every if other == gist)
        return support if gist in wanted else 1 - support

    return min((sureness(gist) for _, gist in every), default=1)


def _gist(ending: Ending) -> object:
    """The same for two endings that do the same for the customer."""
    match ending:
        case Proposal(action=action, claims=claims, refund=refund):
            return (action["kind"], claims, refund) if claims else str(action)
        case Statement(text=text) | Ask(Draft(text=text)):
            return text
    return ending


def _bound(each: Procedure, data: RequestData, records: Sequence[Record]) -> dict[str, Any]:
    """The slots as typed values. Whoever read the ticket, an id counts only if a worker found it."""
    if strangers := data.slots.keys() - each.slots.keys():
        raise InputError(f"{each.name} has no slot named {min(strangers)}.")
    values: dict[str, Any] = {}
    for name, slot in each.slots.items():
        given = data.slots.get(name)
        if given is None or given == []:
            values[name] = MISSING if name in data.missing else slot.default
        elif slot.within and values[slot.within] is MISSING:
            values[name] = MISSING
        elif slot.is_choice:
            values[name] = _chosen(slot, given, values[slot.within].parts if slot.within else records)
        else:
            try:
                values[name] = slot.validator.validate_python(given)
            except ValidationError:
                raise InputError(f"That is not a valid {name}.") from None
    return values


def _chosen(slot: Slot, given: JsonValue, among: Sequence[Record]) -> Record | tuple[Record, ...]:
    free = [record for record in among if type(record) is slot.type]
    found = []
    for key in given if isinstance(given, list) else [given]:
        if (record := next((it for it in free if it.key == key), None)) is None:
            noun = slot.type.__name__.lower()
            raise InputError(
                f"This customer has no {noun} {key}{' there, or not that many' * bool(slot.within)}."
            )
        found.append(record)
        if slot.within:  # each unit can be chosen once
            free.remove(record)
    return tuple(found) if slot.many else found[0]
