"""A language model as a reader: one call, in a schema made from the procedures, checked for facts alone."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import cached_property, partial
from types import GenericAlias
from typing import Any

import anyio
from pydantic import JsonValue, ValidationError
from pydantic_core import to_jsonable_python

from shortrein.core.attempt import Classification
from shortrein.core.evidence import Omitted, Record
from shortrein.core.reading import Reading, RequestData
from shortrein.core.ticket import Turn
from shortrein.dialogue import exact
from shortrein.dialogue.filling import MOST_CHOICES, Message, given_by_id
from shortrein.dialogue.listings import Listings
from shortrein.dialogue.matching import distinct
from shortrein.dialogue.procedures import Procedure, Slot
from shortrein.files.quoting import new_text
from shortrein.llm.client import ModelClient
from shortrein.llm.context import mask_cards, stands_in, tokens_in
from shortrein.llm.jobs import READ, any_of, one_of, shape
from shortrein.routing.router import Rule, first_match

MOST_REQUESTS = 8
_MOST_VERSIONED = 40
"""Other versions are looked up for this many of the likeliest things."""
_WORTH_A_SEARCH = 0.1
"""At these odds of a procedure, the words that the local reader marked lead the search for its records."""
_MOST_TURNS, _TURN_CHARACTERS, _FRAMING_TOKENS = 4, 800, 150
_MAY_BE_OMITTED = "A message that may mean one of the `omitted` records, as by comparing them, is unclear."
_NOBODY, _UNSTATED = "not needed", "unstated"
_LEFTOVERS = {
    "unclear": "A model could not tell what it asks for.",
    "another matter": "A model found something in it that this desk does not handle.",
}


@dataclass(frozen=True)
class Material:
    """What a reader is given. Each reader is an async function from this to a `Reading`."""

    found: Classification
    message: Message
    before: Sequence[RequestData]
    turns: Sequence[Turn]
    listings: Listings


class UnfoundedError(Exception):
    """A reading holds something that is in neither the records nor the customer's words."""


@dataclass(frozen=True)
class ModelReader:
    procedures: Mapping[str, Procedure]
    rules: Sequence[Rule]
    id_pattern: re.Pattern[str] | None = None

    async def read(self, material: Material, client: ModelClient) -> Reading | Rule | None:
        """The reading; or the desk's rule that the ticket falls under; or None, if no tier's answer held."""
        data = {"message": material.message.text.strip(), "today": str(material.message.today)}
        data |= _conversation(material)
        records = await self._records(material)
        if notes := [it.note for it in material.listings.all if isinstance(it, Omitted)]:
            data["omitted"] = " ".join(dict.fromkeys(notes))
        room = client.settings.context.evidence - sum(map(tokens_in, data.values())) - _FRAMING_TOKENS
        data["records"], shown = _listing(records, room)
        facts = _Facts(material, shown)
        gate = partial(self._objection, facts)
        options = f"{self._legend}\n{_MAY_BE_OMITTED}" if notes else self._legend
        if (answer := await client.ask(READ, self._output, data, gate, options=options)) is None:
            return None
        if rule := await anyio.to_thread.run_sync(self._rule_for, answer):
            return rule
        try:
            reading = self._reading(facts, answer)
        except UnfoundedError:  # an open edge keeps an answer whose gate did not finish
            return None
        self._refuse_foreign_ids(reading, material.message.text, records)
        return reading

    # What the model is shown

    @cached_property
    def _legend(self) -> str:
        lines = [
            f"- {name}({'; '.join(map(_explained, _asked(each)))}): {each.description}"
            for name, each in self.procedures.items()
        ]
        return "The procedures, with their slots:\n" + "\n".join(lines)

    @cached_property
    def _output(self) -> type[Any]:
        """The same for every ticket, and without nulls, of which providers allow a schema only a few."""
        alike: dict[tuple[tuple[str, Any], ...], list[str]] = {}
        for name, each in self.procedures.items():
            alike.setdefault(tuple((it.name, _written_as(it)) for it in _asked(each)), []).append(name)
        requests = [
            shape(
                names[0],
                procedure=one_of(names),
                **({"slots": shape(f"{names[0]}_slots", **dict(slots)), "ask": list[str]} if slots else {}),
            )
            for slots, names in alike.items()
        ]
        return shape(
            "Reading",
            language=str,
            english=str,
            requests=GenericAlias(list, any_of(requests)),
            continues=bool,
            withdraws=bool,
            person=one_of(dict.fromkeys([_NOBODY, *_LEFTOVERS, *(rule.name for rule in self.rules)])),
        )

    async def _records(self, material: Material) -> list[Record]:
        """All that any slot could choose, the likeliest to matter first."""
        slots = [(each, it) for each in self.procedures.values() for it in _asked(each) if it.source]
        own: list[Record] = []
        public: list[Record] = []
        ranks: Counter[str] = Counter()
        for each, slot in slots:
            if not slot.instead_of:
                is_suspected = each.public and material.found.odds.get(each.name, 0) > _WORTH_A_SEARCH
                marked = [span.text for span in material.found.spans if span.role in slot.roles]
                words = " ".join([*marked * is_suspected, material.message.text.strip()])
                found = await material.listings.of(slot, {}, words)
                (public if each.public else own).extend(found)
                ranks.update(record.key for record in _likeliest(slot, found) if slot.likely)
        spoken_of = json.dumps([[it.slots, it.missing] for it in material.before], ensure_ascii=False)

        def rank(record: Record) -> tuple[bool, bool, int]:
            is_named = bool(_places_of(record, material.message.quoted)) or f'"{record.key}"' in spoken_of
            return is_named, not record.parts and not ranks[record.key], ranks[record.key]

        own = sorted(_once(own), key=rank, reverse=True)
        versions: list[Record] = []
        for each, slot in slots:
            if slot.instead_of:
                kind = each.slots[slot.instead_of].type
                olds = distinct(it for one in own for it in (one, *one.parts) if type(it) is kind)
                titles = [old.title for old in olds[:_MOST_VERSIONED]]
                keys: list[JsonValue] = [old.key for old in olds[:_MOST_VERSIONED]]
                found = await material.listings.of(slot, {slot.instead_of: keys}, "") if keys else []
                fitting = [it for it in found if it.title in titles]
                versions += sorted(fitting, key=lambda version: titles.index(version.title))
        first = own[: 2 * MOST_CHOICES]
        return _once([*first, *versions, *public, *own])

    # What it answered

    def _rule_for(self, answer: Any) -> Rule | None:
        named = next((rule for rule in self.rules if rule.name == answer.person), None)
        return (first_match(self.rules, answer.english) if answer.english else None) or named

    def _refuse_foreign_ids(self, reading: Reading, words: str, records: Sequence[Record]) -> None:
        """Whatever the model chose: a ticket that gives someone else's id may mean that record."""
        slots = [slot for it in reading.requests for slot in _asked(self.procedures[it.procedure])]
        kinds = {slot.type for slot in slots if slot.source}
        wanted = [record for record in records if type(record) in kinds]
        for kind in kinds:
            given_by_id([it for it in wanted if type(it) is kind], words, self.id_pattern, wanted)

    def _objection(self, facts: "_Facts", answer: Any) -> str | None:
        if answer.person != _NOBODY:
            return None  # it goes to a person, which needs no proof
        try:
            self._reading(facts, answer)
        except UnfoundedError as error:
            return str(error)
        return None

    def _reading(self, facts: "_Facts", answer: Any) -> Reading:
        requests: list[RequestData] = []
        try:
            if len(answer.requests) > MOST_REQUESTS:
                raise UnfoundedError(f"it has more than {MOST_REQUESTS} requests")
            requests = [facts.request(self.procedures[it.procedure], it, answer) for it in answer.requests]
        except UnfoundedError:
            if answer.person == _NOBODY:
                raise
        leftover = _LEFTOVERS.get(answer.person)
        withdraws = answer.withdraws and not (requests or leftover)
        return Reading(
            reader="model",
            requests=tuple(it for place, it in enumerate(requests) if it not in requests[:place]),
            leftover=leftover or (None if requests or withdraws else _LEFTOVERS["unclear"]),
            withdraws=withdraws,
            continues=answer.continues and bool(requests and facts.material.before),
            language=found[0].lower() if (found := re.match(r"[A-Za-z]{2,3}\b", answer.language)) else None,
        )


# The schema and the legend, from the slots.


_ADDRESS = shape("Address", **dict.fromkeys(exact.Address.model_fields, str))
_FORMS = {int: "a whole number", Decimal: "an amount, as 12.50", date: "YYYY-MM-DD", str: "their exact words"}


def _asked(each: Procedure) -> list[Slot]:
    return [slot for slot in each.slots.values() if not slot.staff_only]


def _written_as(slot: Slot) -> Any:
    one: Any = _ADDRESS if slot.type is exact.Address else str
    if issubclass(slot.type, Enum | bool):
        options = ["yes", "no"] if slot.type is bool else [each.value for each in slot.type]
        one = one_of([*options, _UNSTATED])
    return GenericAlias(list, one) if slot.many else one


def _explained(slot: Slot) -> str:
    name = slot.name + "?" * (not slot.required)
    if slot.within:
        return f"{name}: ids in {slot.within}"
    if slot.instead_of:
        return f"{name}: a {slot.type.__name__} id for each of {slot.instead_of}"
    if slot.is_choice:
        return f"{name}: {slot.type.__name__} id{'s' * slot.many}"
    if issubclass(slot.type, Enum | bool):
        return f"{name}: only as they say"
    return f"{name}: {_FORMS[slot.type]}" if slot.type in _FORMS else name


# The conversation and the records, as text.


def _conversation(material: Material) -> dict[str, str]:
    turns = [
        f"{turn.speaker}: {_words_of(turn)[:_TURN_CHARACTERS]}" for turn in material.turns[-_MOST_TURNS:]
    ]
    state = [it.model_dump_json(include={"procedure", "slots", "missing"}) for it in material.before]
    return {name: "\n".join(lines) for name, lines in {"earlier": turns, "open": state}.items() if lines}


def _words_of(turn: Turn) -> str:
    return f"{turn.subject}\n{new_text(turn.text)}".strip() if turn.speaker == "customer" else turn.text


def _listing(records: Sequence[Record], room: int) -> tuple[str, list[Record]]:
    """As many as fit in so many tokens, and those records."""
    entries: list[str] = []
    for record in records:
        counts = Counter(part.key for part in record.parts)
        parts = [f"  - {counts[it.key]} of {it.key}: {_about(it)}" for it in distinct(record.parts)]
        entry = "\n".join([f"{type(record).__name__} {record.key}: {_about(record)}", *parts])
        if (room := room - tokens_in(entry)) < 0:
            break
        entries.append(entry)
    rest = [f"{len(records) - len(entries)} more are left out."] * (len(entries) < len(records))
    return "\n".join([*entries, *rest]) or "None.", list(records[: len(entries)])


def _about(record: Record) -> str:
    return next((fact.text for fact in record.facts() if not fact.internal), str(record))


def _once(records: Sequence[Record]) -> list[Record]:
    return list({(type(record), record.key): record for record in records}.values())


def _likeliest(slot: Slot, records: Sequence[Record]) -> list[Record]:
    best = max(map(slot.likely, records), default=0) if slot.likely else 0
    return [record for record in records if not slot.likely or slot.likely(record) == best]


def _places_of(record: Record, text: str) -> list[tuple[int, int]]:
    return [at for code in record.codes for at in exact.places_of(code, text, type(record).__name__.lower())]


@dataclass(frozen=True)
class _Facts:
    """The gate. An id must be a listed one, and a value must stand in the customer's words."""

    material: Material
    records: Sequence[Record]

    def request(self, each: Procedure, given: Any, answer: Any) -> RequestData:
        values: dict[str, JsonValue] = {}
        missing: dict[str, tuple[str, ...]] = {}
        chosen: dict[str, list[Record]] = {}
        for slot in _asked(each):
            written = getattr(given.slots, slot.name)
            said = [it for it in (written if slot.many else [written]) if _is_stated(it)]
            is_open = slot.name in given.ask and not slot.never_asked
            if (parent := slot.within or slot.instead_of) and parent not in chosen:
                missing |= {} if slot.never_asked else {slot.name: ()}
                continue
            among = self._among(slot, chosen.get(parent or "", [])) if slot.is_choice else []
            if said and not is_open:
                if slot.is_choice:
                    chosen[slot.name] = _chosen(slot, said, among, chosen.get(parent or "", []))
                    found = [record.key for record in chosen[slot.name]]
                else:
                    found = [to_jsonable_python(self._value(slot, it, answer.english)) for it in said]
                values[slot.name] = list(found) if slot.many else found[0]
            elif is_open or slot.required:
                likely = distinct(_likeliest(slot, among))
                offered = likely if len(likely) > 1 else distinct(among)
                most = None if slot.within else MOST_CHOICES
                missing[slot.name] = tuple(record.key for record in offered[:most])
        asked = any(it.asked and it.procedure == each.name for it in self.material.before)
        return RequestData(procedure=each.name, slots=values, missing=missing, asked=asked)

    def _among(self, slot: Slot, parents: Sequence[Record]) -> list[Record]:
        if slot.within:
            return list(parents[0].parts)
        records = [record for record in self.records if type(record) is slot.type]
        if not slot.instead_of:
            return records
        return [it for it in records if any(it.title == old.title and it.key != old.key for old in parents)]

    def _value(self, slot: Slot, written: Any, english: str) -> object:
        if slot.type is exact.Address:
            return self._address(written.model_dump())
        if issubclass(slot.type, Enum):
            return next(each for each in slot.type if str(each.value) == written)
        with suppress(ValidationError):
            value = slot.validator.validate_python([written] if slot.many else written)
            if self._is_said(value := value[0] if slot.many else value, english):
                return value
        raise UnfoundedError(f"its {slot.name} is not in the message")

    def _is_said(self, value: object, english: str) -> bool:
        words = f"{self._words}\n{english}"
        match value:
            case bool():
                return True
            case str():
                return stands_in(value, self._words)
            case date():
                return value in exact.dates_in(words, self.material.message.today)
        return value in [*exact.numbers_in(words, loosely=True), *exact.amounts_in(words)]

    def _address(self, lines: dict[str, str]) -> exact.Address:
        for name, line in lines.items():
            if line.strip() and not stands_in(line, self._words):
                raise UnfoundedError(f"the {name} of its address is not in the message")
        written = exact.Address(**lines)
        tidied = (address for _, address in exact.addresses_in(str(written)))
        return next((it for it in tidied if it.address1.casefold() == written.address1.casefold()), written)

    @property
    def _words(self) -> str:
        earlier = [_words_of(turn) for turn in self.material.turns if turn.speaker == "customer"]
        return "\n".join([*earlier, self.material.message.text])


def _is_stated(written: Any) -> bool:
    """Half an address is none: the customer is asked for the whole."""
    if isinstance(written, str):
        return written.strip() not in ("", _UNSTATED)
    return all(line.strip() for line in (written.address1, written.city, written.zip))


def _chosen(slot: Slot, keys: list[str], among: Sequence[Record], olds: Sequence[Record]) -> list[Record]:
    if slot.instead_of and len(keys) != len(olds):
        raise UnfoundedError(f"{slot.name} must hold one id for each of {slot.instead_of}")
    return list(_taken(slot, keys if slot.within or slot.instead_of else list(dict.fromkeys(keys)), among))


def _taken(slot: Slot, keys: list[str], among: Sequence[Record]) -> Iterator[Record]:
    """An id that looks like a card number was shown masked."""
    free = list(among)
    for key in keys:
        if (record := next((it for it in free if key in (it.key, mask_cards(it.key))), None)) is None:
            raise UnfoundedError(f"its {slot.name} is not a listed one, or there are not that many")
        if slot.within:
            free.remove(record)
        yield record
