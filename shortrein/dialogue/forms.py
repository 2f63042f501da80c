"""A reviewer's form for any procedure, drawn from its declaration."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Literal

from pydantic import JsonValue

from shortrein.core.evidence import Record
from shortrein.core.reading import RequestData
from shortrein.core.values import Frozen
from shortrein.dialogue.exact import Address
from shortrein.dialogue.listings import Listings
from shortrein.dialogue.procedures import Procedure, Slot

Kind = Literal["choice", "yes_no", "number", "amount", "date", "address", "text"]

_KINDS: dict[type, Kind] = {
    Record: "choice",
    Enum: "choice",
    bool: "yes_no",
    int: "number",
    Decimal: "amount",
    date: "date",
    Address: "address",
    str: "text",
}
_MOST_PARTS_NAMED = 3


class Choice(Frozen):
    value: JsonValue
    label: str


class FormField(Frozen):
    slot: str
    kind: Kind
    many: bool
    required: bool
    staff_only: bool
    """It departs from the desk's terms, so whoever fills it in gives a reason."""
    hint: str = ""
    value: JsonValue = None
    choices: tuple[Choice, ...] = ()
    """One that can be chosen twice, as two units of an item can, is listed twice."""
    instead_of: str | None = None
    """The slot has a field for each record that it replaces, and this is the record."""
    after: str | None = None
    """The slot that must be filled in before this one has choices."""


class Form(Frozen):
    procedure: str
    description: str
    fields: tuple[FormField, ...]
    request: RequestData
    """What the fields say. A value that is not among the choices is left out."""


async def draw(procedure: Procedure, given: dict[str, JsonValue], listings: Listings, words: str) -> Form:
    """Where nothing is given, the only likely record is filled in."""
    drawing = _Drawing(given, listings, words)
    fields = [it for slot in procedure.slots.values() for it in await drawing.fields_of(slot)]
    request = RequestData(procedure=procedure.name, slots=drawing.slots, missing=drawing.missing)
    return Form(
        procedure=procedure.name, description=procedure.description, fields=tuple(fields), request=request
    )


@dataclass
class _Drawing:
    given: dict[str, JsonValue]
    listings: Listings
    words: str
    slots: dict[str, JsonValue] = field(default_factory=dict)
    missing: dict[str, tuple[str, ...]] = field(default_factory=dict)
    chosen: dict[str, list[Record]] = field(default_factory=dict)

    async def fields_of(self, slot: Slot) -> list[FormField]:
        kind = next(kind for base, kind in _KINDS.items() if issubclass(slot.type, base))
        blank = FormField(
            slot=slot.name,
            kind=kind,
            many=slot.many,
            required=slot.required,
            staff_only=slot.staff_only,
            hint=slot.hint,
        )
        if not slot.is_choice:
            members = slot.type if kind == "choice" else ()
            choices = tuple(Choice(value=it.value, label=it.name.replace("_", " ").lower()) for it in members)
            if (value := self.given.get(slot.name)) not in (None, "", []):
                self.slots[slot.name] = value
            return [blank.model_copy(update={"value": value, "choices": choices})]
        if (parent := slot.within or slot.instead_of) and parent not in self.chosen:
            return [blank.model_copy(update={"after": parent})]
        if slot.within:
            among = [it for whole in self.chosen[slot.within] for it in whole.parts if type(it) is slot.type]
        else:
            among = list({it.key: it for it in await self.listings.of(slot, self.slots, self.words)}.values())
        return self._versions(slot, blank, among) if slot.instead_of else [self._choice(slot, blank, among)]

    def _choice(self, slot: Slot, blank: FormField, among: list[Record]) -> FormField:
        free = list(among)
        picked = [it for key in self._keys(slot) if (it := _take(free, key))]
        if not picked and slot.required:
            picked = _likeliest(slot, among)
        self._settle(slot, picked if slot.many else picked[:1], among)
        return blank.model_copy(update={"value": self.slots.get(slot.name), "choices": _choices(among)})

    def _versions(self, slot: Slot, blank: FormField, among: list[Record]) -> list[FormField]:
        olds, by_key = self.chosen[slot.instead_of or ""], {it.key: it for it in among}
        wanted = [by_key[key] for key in self._keys(slot) if key in by_key]
        fields, picked, offered = [], [], []
        for old in olds:
            versions = [it for it in among if it.title == old.title and it.key != old.key]
            if new := next((it for it in wanted if it in versions), None):
                wanted.remove(new)
                picked.append(new)
            offered += versions
            filled = {"value": new and new.key, "choices": _choices(versions), "instead_of": str(old)}
            fields.append(blank.model_copy(update=filled))
        self._settle(slot, picked if len(picked) == len(olds) else [], offered)
        return fields

    def _keys(self, slot: Slot) -> list[str]:
        value = self.given.get(slot.name)
        return [key for key in (value if isinstance(value, list) else [value]) if isinstance(key, str)]

    def _settle(self, slot: Slot, picked: list[Record], offered: list[Record]) -> None:
        if picked:
            self.chosen[slot.name] = picked
            self.slots[slot.name] = [it.key for it in picked] if slot.many else picked[0].key
        elif slot.required:
            self.missing[slot.name] = tuple(dict.fromkeys(it.key for it in offered))


def _take(free: list[Record], key: str) -> Record | None:
    place = next((place for place, record in enumerate(free) if record.key == key), None)
    return None if place is None else free.pop(place)


def _likeliest(slot: Slot, among: Sequence[Record]) -> list[Record]:
    ranks = [slot.likely(record) if slot.likely else 0 for record in among]
    best = max(ranks, default=0)
    return [among[ranks.index(best)]] if ranks.count(best) == 1 else []


def _choices(records: Sequence[Record]) -> tuple[Choice, ...]:
    return tuple(Choice(value=record.key, label=_label(record)) for record in records)


def _label(record: Record) -> str:
    """An id alone means little to a person, so a whole is shown with its parts."""
    parts = list(dict.fromkeys(part.title or part.key for part in record.parts))
    named = ", ".join(parts[:_MOST_PARTS_NAMED]) + ", …" * (len(parts) > _MOST_PARTS_NAMED)
    return f"{record}: {named}" if parts else str(record)
