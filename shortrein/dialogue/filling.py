"""Filling a procedure's slots from the marked words of a ticket and the sender's records."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from enum import Enum
from itertools import dropwhile
from math import inf
from statistics import fmean
from typing import Any

from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from shortrein.core.evidence import Record
from shortrein.core.reading import RequestData, Span
from shortrein.dialogue import exact
from shortrein.dialogue.examples import ALL, COUNT, KEEP, LEFT, QUALIFIERS
from shortrein.dialogue.matching import (
    RELATED,
    SYNONYM,
    Matcher,
    Overlap,
    distinct,
    is_all_that_was_said,
    other_version,
    overlap,
    shares_a_word,
    terms,
)
from shortrein.dialogue.parts import CLEAR, SURE, PartPicker
from shortrein.dialogue.procedures import Procedure, Slot

MOST_CHOICES = 8
_SENTENCE = re.compile(r"\A[^\n]*|(?:[^.?!\n]|\.(?=\w)|\n(?=[a-z]))+[.?!]*")
_STORY_SENTENCES, _LEAD_IN = 2, 2
"""The most sentences of a question's story, and the most words that only lead up to it."""
_BY_MEANING = 0.85
"""The most confidence in words that share no spelling with what they are taken to mean."""
A_LEANING = 0.2
"""Where any option would do if none was chosen, a slight sign of one is better heeded than not."""

Lister = Callable[[Slot, dict[str, JsonValue], str], Sequence[Record]]
"""A slot's records, given the slots so far and the words said for it."""


class ForeignRecordError(Exception):
    """The ticket gives an id that is none of the sender's."""


@dataclass(frozen=True)
class Message:
    text: str
    quoted: str
    """The whole mail. Its quoted part can name a record, and never makes a request."""
    flags: dict[str, float]
    today: date
    currency: str

    def to(self, procedure: str) -> "Message":
        """With that procedure's own flags, such as `damaged:remedy=refund`, if it has any."""
        own = {
            flag.partition(":")[2]: odds
            for flag, odds in self.flags.items()
            if flag.startswith(f"{procedure}:")
        }
        return replace(self, flags=own or self.flags)


def contested(odds: Mapping[str, float], least: float = 0.5) -> set[str]:
    """The slots for which two flags are set."""
    slots = [flag.partition("=")[0] for flag, chance in odds.items() if "=" in flag and chance > least]
    return {slot for slot in slots if slots.count(slot) > 1}


def given_by_id(
    records: Sequence[Record], text: str, id_pattern: re.Pattern[str] | None, others: Sequence[Record]
) -> list[tuple[int, Record]]:
    """Where the text gives the id of one of these records, which are of one kind.

    An id that is neither theirs nor one of the `others`' is a `ForeignRecordError`.
    """
    if not records:
        return []
    noun, text = type(records[0]).__name__.lower(), exact.without_addresses(text)
    places, taken = (
        [(place, it) for it in among for code in it.codes for place in exact.places_of(code, text, noun)]
        for among in (records, others)
    )
    text = exact.blanked(text, [place for place, _ in (*places, *taken)])
    known = {part.key for record in records for part in record.parts}
    ids = [it.codes[0] for it in records if it.codes and any(map(str.isdigit, it.codes[0]))]
    has_the_shape = ids and id_pattern and re.search(id_pattern.pattern, text, re.IGNORECASE)
    if has_the_shape or exact.names_another(text, ids, known, noun):
        raise ForeignRecordError(noun)
    return sorted(((start, record) for (start, _), record in places), key=lambda pair: pair[0])


@dataclass(frozen=True)
class Unsettled:
    offered: Sequence[Record] = ()


@dataclass(frozen=True)
class Filler:
    """For one request. `earlier` is the open request that this message continues, or follows."""

    procedure: Procedure
    message: Message
    spans: Sequence[Span]
    others: Sequence[Span]
    """Those that serve the ticket's other requests."""
    is_alone: bool
    """Whether the ticket makes no other request that has slots."""
    listed: Lister
    matcher: Matcher
    id_pattern: re.Pattern[str] | None
    earlier: RequestData | None = None
    adding: bool = False
    chosen: dict[str, Sequence[Record]] = field(default_factory=dict)

    def requests(self) -> list[RequestData]:
        """One for each record that the message names for the first slot: "cancel 1001 and 1002" is two."""
        lead = next(iter(self.procedure.slots.values()), None)
        if lead is None or lead.many or not lead.is_choice:
            return [self._request({})]
        found = self._one(lead, {})
        if found is None or isinstance(found, Unsettled):
            return [self._request({lead.name: found})]
        return [self._about(record, found)._request({lead.name: [record]}) for record in found]

    def _about(self, record: Record, among: Sequence[Record]) -> "Filler":
        def fit(span: Span, one: Record) -> int:
            return max((overlap(span.text, part).total for part in one.parts), default=0)

        own = [span for span in self.spans if fit(span, record) == max(fit(span, each) for each in among)]
        return replace(self, spans=own, chosen={})

    def _request(self, settled: dict[str, Any]) -> RequestData:
        values: dict[str, JsonValue] = {}
        missing: dict[str, tuple[str, ...]] = {}
        for name, slot in self.procedure.slots.items():
            found = settled[name] if name in settled else self._fill(slot, values)
            if isinstance(found, Unsettled) and slot.never_asked:
                continue
            if isinstance(found, Unsettled) or (found is None and slot.required):
                missing[name] = tuple(record.key for record in distinct(found.offered if found else ()))
            elif found is not None and slot.is_choice:
                self.chosen[name] = found
                values[name] = [record.key for record in found] if slot.many else found[0].key
            elif found is not None:
                values[name] = to_jsonable_python(found)
        spans = {*self.spans, *(self.earlier.spans if self.earlier and not self._picks(self.spans) else ())}
        return RequestData(
            procedure=self.procedure.name,
            slots=values,
            missing=missing,
            confidence=self._confidence(),
            spans=tuple(sorted(spans, key=lambda span: (span.start, span.role, span.text))),
            asked=bool(self.earlier and self.earlier.asked and self.earlier.procedure == self.procedure.name),
        )

    def _confidence(self) -> float:
        """That of the marks, on average, where they chose among parts. Zero if a slot has two values."""

        def chooses(slot: Slot) -> bool:
            return any(it.role in (*slot.roles, *QUALIFIERS) and it.role != ALL for it in self.spans)

        def sureness(span: Span, slot: Slot) -> float:
            is_spelt = span.role not in slot.roles or shares_a_word(span.text, self.chosen[slot.name])
            return span.confidence if is_spelt else min(span.confidence, _BY_MEANING)

        marks = [
            sureness(span, slot)
            for slot in self.procedure.slots.values()
            if slot.within and slot.name in self.chosen and not slot.never_asked
            if len(self.chosen[slot.within][0].parts) > 1
            if not self._asked_for or [it.key for it in self.chosen[slot.name]] != self._before(slot)
            if slot.required or chooses(slot)  # "all" alone only says what would be assumed
            for span in self.spans
            if span.role in (*slot.roles, *QUALIFIERS)
        ]
        is_torn = not contested(self.message.flags).isdisjoint(self.procedure.slots)
        return 0 if is_torn else fmean(marks) if marks else 1

    def _fill(self, slot: Slot, values: dict[str, JsonValue]) -> Any:
        """The slot's value, `Unsettled` if the customer must be asked, or None if nothing was said of it."""
        if slot.staff_only:
            return None
        if not slot.is_choice:
            found = self._value(slot)
            is_afresh = self.adding and slot.type in (int, Decimal)  # "refund that one too": how much?
            return self._before(slot) if found is None and not is_afresh else found
        if (parent := slot.within or slot.instead_of) and parent not in self.chosen:
            return Unsettled()
        if slot.within:
            return self._parts(slot, self.chosen[slot.within][0])
        if slot.instead_of:
            return self._versions(slot, self.chosen[slot.instead_of], values)
        if slot.many:
            return self._every(slot, values)
        found = self._one(slot, values)
        return Unsettled(found) if isinstance(found, list) and len(found) > 1 else found

    def _before(self, slot: Slot) -> Any:
        return self.earlier.slots.get(slot.name) if self.earlier else None

    def _offered(self, slot: Slot, records: Sequence[Record]) -> list[Record]:
        """What we listed when we asked for this slot, in that order."""
        by_key = {record.key: record for record in records}
        keys = self.earlier.missing.get(slot.name, ()) if self.earlier else ()
        return [by_key[key] for key in keys if key in by_key]

    def _said(self, slot: Slot, spans: Sequence[Span] | None = None) -> list[Span]:
        return [span for span in (self.spans if spans is None else spans) if span.role in (*slot.roles, "")]

    def _own(self, said: Sequence[Span]) -> list[Span]:
        """Of unmarked sentences, those that make the request, as against the story around it."""
        return [it for it in said if it.role or it.serves == (self.procedure.name,)] or list(said)

    @property
    def _asked_for(self) -> list[str]:
        """The slots that this message was to fill, in the order of our questions."""
        if self.earlier is None or self.earlier.procedure != self.procedure.name:
            return []
        return [name for name in self.procedure.slots if name in self.earlier.missing]

    def _picks(self, spans: Sequence[Span]) -> bool:
        roles = {role for slot in self.procedure.slots.values() if slot.within for role in slot.roles}
        return any(span.role in (*roles, *QUALIFIERS, "") for span in spans)

    # Values

    def _value(self, slot: Slot) -> Any:
        said = self._said(slot)
        words = "\n".join(span.text for span in said)
        if issubclass(slot.type, Enum | bool):
            return self._option(slot, words)
        if slot.type is exact.Address:
            return self._address(slot, said)
        if slot.type is str:
            if self._asked_for and self._before(slot) and not any(span.role for span in said):
                return None  # it answers a question about another slot
            whole = [] if self._before(slot) else [self.message.text.strip()]
            texts = _passages(self._own(said), self.message, self.others) or whole
            return (texts if slot.many else " ".join(texts)) or None
        if slot.type is Decimal and exact.names_another_currency(words, self.message.currency):
            return Unsettled()
        finders: dict[type, Callable[[str], Sequence[object]]] = {
            int: exact.counts_in,
            Decimal: exact.amounts_in,
            date: lambda text: exact.dates_in(text, self.message.today),
        }
        found = list(dict.fromkeys(finders[slot.type](words)))
        if slot.type is Decimal and not found and self._asked_for == [slot.name]:
            found = list(map(Decimal, exact.counts_in(words)))  # "How much?" "20"
        is_open = slot.name in (self._asked_for or [slot.name]) and self.earlier and self.earlier.asked
        if slot.type is date and not found and is_open:
            finders[date] = lambda text: exact.days_in(text, self.message.today)  # "From when?" "Tomorrow"
            found = list(finders[date](words))
        if found and not any(span.role for span in said):
            return self._unmarked(slot, found, said, finders[slot.type])
        return Unsettled() if len(found) > 1 else next(iter(found), None)

    def _unmarked(
        self, slot: Slot, found: list[object], said: Sequence[Span], finder: Callable[[str], Sequence[object]]
    ) -> object:
        """Nothing says what a figure is for, so it counts only where it can hardly be for anything else."""
        alike = [name for name, each in self.procedure.slots.items() if each.type is slot.type]
        if wanted := [name for name in self._asked_for if name in alike]:
            if slot.name not in wanted:
                return None
            return found[wanted.index(slot.name)] if len(found) == len(wanted) else Unsettled()
        if self._asked_for:  # "the $240 one" names an invoice, or corrects the amount
            return None if to_jsonable_python(found) == [self._before(slot)] else Unsettled()
        own = self._own(said)
        meant = {it for span in own for it in finder(span.text)}
        later = {it for span in said if span.start > own[0].start for it in finder(span.text)}
        return meant.pop() if len(alike) == len(meant) == len(meant | later) == 1 else Unsettled()

    def _option(self, slot: Slot, words: str) -> Any:
        options = {"yes": True} if slot.type is bool else {str(each.value): each for each in slot.type}
        odds = {name: self.message.flags.get(f"{slot.name}={name}", 0) for name in options}
        if max(odds.values()) > (0.5 if slot.type is bool or slot.required else A_LEANING):
            return options[max(odds, key=odds.__getitem__)]
        named = [
            each
            for name, each in options.items()
            if each is not True and set(terms(name)) <= set(terms(words))
        ]
        return named[0] if len(named) == 1 else None

    def _address(self, slot: Slot, said: Sequence[Span]) -> exact.Address | Unsettled | None:
        is_answer = self.earlier is not None and slot.name in self.earlier.missing and not said
        found = {
            address
            for place, address in exact.addresses_in(self.message.text)
            if is_answer or any(span.start < place.stop and place.start < span.end for span in said)
        }
        if len(found) == 1:
            return Unsettled() if exact.names_a_unit_apart(self.message.text) else found.pop()
        return Unsettled() if any(span.role for span in said) else None

    # One record

    def _one(self, slot: Slot, values: dict[str, JsonValue]) -> list[Record] | Unsettled | None:
        noun = set(terms(re.sub("(?=[A-Z])", " ", slot.type.__name__)))  # "the payment method" names none
        said = [span for span in self._said(slot) if not set(terms(span.text)) <= noun]
        if not (slot.required or said or self._before(slot)):
            return None
        records = self.listed(slot, values, " ".join(span.text for span in said))
        if named := self._by_id(records):
            return named
        before = [record for record in records if record.key == self._before(slot)]
        offered = self._offered(slot, records)
        likely = before or offered or _likeliest(slot, records)
        if offered and (picked := self._answered(offered)):
            return picked
        by_span = {span: self._by_words(span, records, likely, loosely=not before) for span in said}
        fits = [by_span[span] for span in self._own(said) if by_span[span]] or list(by_span.values())
        if sure := distinct(each[0] for each in fits if len(each) == 1):
            is_aside = before and self._asked_for and not any(span.role for span in said)
            # "$240", in answer to "how much?", may be the total of another invoice.
            return Unsettled(distinct([*before, *sure])) if is_aside and sure != before else sure
        if tied := [each for each in fits if each]:
            shared = [record for record in tied[0] if all(record in each for each in tied)] or tied[0]
            return shared if len(shared) == 1 else Unsettled(shared[:MOST_CHOICES])
        if before:
            return before
        marked = [span.text for span in said if span.role and (slot.required or span.confidence >= CLEAR)]
        parts = [part for record in likely for part in record.parts]
        if marked and not any(self.matcher.may_mean(words, part) for words in marked for part in parts):
            return Unsettled(likely[:MOST_CHOICES])
        if not slot.required:
            return None
        sole = self._in_passing(records, likely) or self._quoted(records) or likely
        may_assume = slot.likely is not None and not self._names_something_else(said)
        is_evident = len(sole) == 1 and (sole is not likely or may_assume)
        return sole if is_evident else Unsettled(sole[:MOST_CHOICES])

    def _names_something_else(self, said: Sequence[Span]) -> bool:
        """ "My ferry to Barra" is not their only booking, which is to Islay."""
        known = {word for it in self.chosen.values() for one in it for word in terms(f"{one} {one.key}")}
        names = [name for span in self._own(said) if not span.role for name in exact.names_in(span.text)]
        return any(not known.issuperset(terms(name)) for name in names)

    def _by_id(self, records: Sequence[Record]) -> list[Record]:
        chosen = [record for found in self.chosen.values() for record in found]
        places = given_by_id(records, self.message.text, self.id_pattern, chosen)

        def lies_in(start: int, spans: Sequence[Span]) -> bool:
            return any(span.start <= start < span.end for span in spans)

        def distance(start: int, spans: Sequence[Span]) -> float:
            return min((max(span.start - start, start - span.end, 0) for span in spans), default=inf)

        kept = [span for span in (*self.spans, *self.others) if span.role == KEEP]
        named = [(start, record) for start, record in places if not lies_in(start, kept)]
        ours = [span for span in self.spans if span.role != KEEP]
        if len({record.key for _, record in named}) > 1 and self.others:
            named = [(at, it) for at, it in named if distance(at, ours) <= distance(at, self.others)] or [
                max(named, key=lambda pair: distance(pair[0], self.others))
            ]
        elif named and ours and not self.is_alone:  # an id far from our words is the other request's
            nearest = {min((distance(at, [span]), at) for at, _ in named)[1] for span in ours}
            named = [(at, record) for at, record in named if at in nearest]
        return distinct(record for _, record in named)

    def _answered(self, offered: Sequence[Record]) -> list[Record]:
        """By its place in our list, or "both"."""
        if (
            any(span.role == ALL for span in self.spans)
            and len(offered) == 2
            and "both" in terms(self.message.text)
        ):
            return list(offered)
        position = exact.position_in(self.message.text)
        return [offered[position]] if position is not None and position < len(offered) else []

    def _by_words(
        self, span: Span, records: Sequence[Record], likely: Sequence[Record], *, loosely: bool
    ) -> list[Record]:
        """A name in full counts wherever it is. Looser words are tried on the likely records first."""

        def having(among: Sequence[Record], fits: Callable[[Record], bool]) -> list[Record]:
            parts = [part for record in among for part in record.parts or [record] if fits(part)]
            best = {part.key for part in self.matcher.best(span.text, parts)}
            return [it for it in among if any(part.key in best for part in it.parts or [it])]

        def is_full(part: Record) -> bool:
            return overlap(span.text, part).is_full

        def is_near(part: Record) -> bool:
            found = overlap(span.text, part)
            return found.total > 0 or (bool(span.role) and self.matcher.likeness(span.text, part) >= SYNONYM)

        def is_related(part: Record) -> bool:
            return bool(span.role) and self.matcher.likeness(span.text, part) >= RELATED

        tries = [(likely, is_full), (records, is_full)]
        if loosely or not records[0].parts:
            tries += [(likely, is_near), (likely if len(likely) == 1 else [], is_related), (records, is_near)]
        return next(filter(None, (having(among, fits) for among, fits in tries)), [])

    def _in_passing(self, records: Sequence[Record], likely: Sequence[Record]) -> list[Record]:
        """Those that hold something which the message names in full, though nothing marks it."""
        holding = [
            it for it in records if any(overlap(self.message.text, part).of_name == 1 for part in it.parts)
        ]
        return [record for record in holding if record in likely] or holding

    def _quoted(self, records: Sequence[Record]) -> list[Record]:
        text = exact.without_addresses(self.message.quoted)
        return [
            record
            for record in records
            if any(exact.places_of(code, text, type(record).__name__.lower()) for code in record.codes)
        ]

    # Several records

    def _every(self, slot: Slot, values: dict[str, JsonValue]) -> list[Record] | Unsettled:
        """All that the words fit equally well, such as every size of one jacket."""
        spans = self._said(slot) or (self._said(slot, self.earlier.spans) if self.earlier else [])
        names = [span for span in spans if span.role in (slot.roles[0], "")]
        if self.earlier and not names:
            names = [span for span in self.earlier.spans if span.role == slot.roles[0]]
        options = " ".join(span.text for span in spans if span not in names)
        records = self.listed(slot, values, " ".join(span.text for span in names))
        found: list[Record] = []
        for span in names:
            fitting = [it for it in records if (fit := overlap(span.text, it)).name and _is_about(span, fit)]
            named = self.matcher.best(span.text, fitting)
            same = [record for record in fitting if record.title in {each.title for each in named}]
            found += self.matcher.best(f"{span.text} {options}", same)
        return distinct(found) or Unsettled()

    def _parts(self, slot: Slot, parent: Record) -> list[Record] | Unsettled:
        """One for each unit."""
        units, spans, earlier = list(parent.parts), self.spans, self.earlier
        same_parent = earlier is not None and earlier.slots.get(slot.within or "") == parent.key
        if earlier and earlier.procedure != self.procedure.name and slot.within in earlier.slots:
            earlier = earlier if same_parent else None  # another request, about another record
        before = _taken(units, self._before(slot) or []) if same_parent else []
        if earlier and not same_parent and (slot.within in earlier.missing or not self._picks(spans)):
            spans = earlier.spans if self._picks(earlier.spans) else [s for s in spans if s.role != ALL]
        elif earlier and not before:
            spans = [*spans, *(span for span in earlier.spans if span.role in (COUNT, LEFT))]
        if before and not any(span.role in (*slot.roles, "", ALL, KEEP, COUNT, LEFT) for span in spans):
            return before
        if before and not self._said(slot, spans) and not any(span.role == ALL for span in spans):
            units = [unit for unit in units if unit.key in {each.key for each in before}]
        offered, named = self._offered(slot, units), self._said(slot, spans)
        if same_parent and slot.name in self._asked_for and not self._picks(self.spans):
            named = [Span(role="", text=self.message.text, start=0)]  # only a name can still settle it
        picker = PartPicker(self.matcher, units, offered, spans, named, self.message.text)
        found = picker.picked(all_by_default=not slot.required)
        if found and self.adding:
            return [*(unit for unit in before if unit.key not in {each.key for each in found}), *found]
        answers_another_question = self._asked_for and slot.name not in self._asked_for
        return found or (before if answers_another_question else None) or Unsettled(units)

    def _versions(
        self, slot: Slot, olds: Sequence[Record], values: dict[str, JsonValue]
    ) -> list[Record] | Unsettled:
        records = self.listed(slot, values, "")
        wishes = self._said(slot) or (self._said(slot, self.earlier.spans) if self.earlier else [])
        mentions = [
            span for span in self.spans if span.role in self.procedure.slots[slot.instead_of or ""].roles
        ]
        surest, found = max((wish.confidence for wish in wishes), default=0), []
        for old in olds:
            versions = [record for record in records if record.title == old.title]
            own = [
                wish.text
                for wish in wishes
                if wish.confidence >= min(CLEAR, surest) or other_version(old, [wish.text], versions)
                if len(distinct(olds)) == 1 or self._is_for(old, wish, mentions, olds)
            ]
            offered = self._offered(slot, versions)
            new = other_version(old, [self.message.text], versions) if offered else None
            new = (
                new
                or other_version(old, own, versions)
                or next(iter(offered and self._answered(offered)), None)
            )
            if new and len(distinct(olds)) == 1 and not self.others:
                text = self._without_what_is_kept()
                wider = other_version(old, [text, *own], versions)  # an option may be unmarked
                fitting = (it for it in (new, wider) if it and is_all_that_was_said(text, old, it, versions))
                new = next(fitting, None)
            if new is None:
                return Unsettled(
                    _likeliest(slot, [it for it in versions if it.key != old.key])[:MOST_CHOICES]
                )
            found.append(new)
        return found

    def _without_what_is_kept(self) -> str:
        """ "The white shirt stays" does not ask for white."""
        return exact.blanked(self.message.text, [(it.start, it.end) for it in self.spans if it.role == KEEP])

    def _is_for(self, old: Record, wish: Span, mentions: Sequence[Span], olds: Sequence[Record]) -> bool:
        """A wish belongs to the thing last named before it."""
        last = max(
            (span for span in mentions if span.start < wish.start), key=lambda s: s.start, default=None
        )
        return last is None or old.key in {it.key for it in self.matcher.best(last.text, olds)}


def _is_about(span: Span, fit: Overlap) -> bool:
    """Marked words must be mostly about a record. A whole sentence must hold its whole name."""
    return fit.of_words > 0.5 if span.role else fit.of_name == 1


def _passages(spans: Sequence[Span], message: Message, others: Sequence[Span]) -> list[str]:
    """The sentences that are marked, the subject's only if no other is. A lone question keeps its story."""
    text, subject_end = message.text, message.text.find("\n")
    marks = [span for span in spans if span.start > subject_end] or spans
    if not any(span.role for span in marks):
        return [span.text for span in marks]
    sentences = [found for found in _SENTENCE.finditer(text) if found[0].strip()]
    own = {it: found for it in sentences if (found := [span for span in marks if _shares_words(it, span)])}

    def is_story(sentence: re.Match[str]) -> bool:
        return not sentence[0].endswith("?") and all(span.confidence < SURE for span in own[sentence])

    asked = list(dropwhile(is_story, own)) or list(own)  # a faint mark may spill into what goes before
    if len(asked) == 1 and not others:
        story = [it for it in sentences if subject_end <= it.start() < asked[0].start()][-_STORY_SENTENCES:]
        return [" ".join(" ".join(it[0] for it in (*story, *asked)).split())]
    return [" ".join(text[_opening(it, own[it][0], others) : it.end()].split()) for it in asked]


def _shares_words(sentence: re.Match[str], span: Span) -> bool:
    shared = sentence.string[max(sentence.start(), span.start) : min(sentence.end(), span.end)]
    return any(map(str.isalnum, shared))


def _opening(sentence: re.Match[str], first: Span, others: Sequence[Span]) -> int:
    """Where a question starts: not with "Also," or with another request."""
    before = sentence.string[sentence.start() : first.start]
    is_anothers = any(sentence.start() <= it.start < first.start for it in others)
    is_apart = before.rstrip().endswith((",", ":", " and"))
    return first.start if is_apart and (is_anothers or len(before.split()) <= _LEAD_IN) else sentence.start()


def _likeliest(slot: Slot, records: Sequence[Record]) -> list[Record]:
    ranks = [slot.likely(record) if slot.likely else 0 for record in records]
    return [record for record, rank in zip(records, ranks, strict=True) if rank == max(ranks)]


def _taken(units: Sequence[Record], keys: Sequence[str]) -> list[Record]:
    return [
        unit for key in dict.fromkeys(keys) for unit in [u for u in units if u.key == key][: keys.count(key)]
    ]
