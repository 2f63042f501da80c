"""Which units of one record a customer means: "two of the mugs", "all but the socks", "the blue one"."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from shortrein.core.evidence import Record
from shortrein.core.reading import Span
from shortrein.dialogue import exact
from shortrein.dialogue.examples import ALL, COUNT, KEEP, LEFT, SOME
from shortrein.dialogue.matching import SYNONYM, Matcher, distinct, overlap, shares_a_word, terms

SURE = 0.9
"""How sure a mark must be, to choose things that the customer did not name."""
CLEAR = 0.7
"""A mark that is less sure than this is passed over, where there is a surer one."""
_ADJOINING = 12
"""Characters: "both of the mugs" is about mugs, and not about the whole order."""


@dataclass(frozen=True)
class PartPicker:
    matcher: Matcher
    units: Sequence[Record]
    offered: Sequence[Record]
    """What we listed, if we have asked."""
    spans: Sequence[Span]
    named: Sequence[Span]
    """Those of the spans that name something which is meant."""
    text: str

    def picked(self, *, all_by_default: bool) -> list[Record]:
        """Empty if the customer must be asked."""
        whole = [span for span in self._marked(ALL) if not self._adjoins_a_name(span)]
        if self.named and not whole:
            return self._by_name()
        is_torn = bool(self.named) and all(span.confidence < SURE for span in whole)
        is_unclear = is_torn or any(len(self._linked(it, self._lines)) != 1 for it in self._exceptions)
        if whole and is_unclear and len(self._lines) > 1:
            return []
        rest = [line for line in self._lines if line not in self._kept] or self._lines
        if (
            not whole
            and not self._kept
            and len(unmarked := [line for line in rest if line in self._spoken_of]) == 1
        ):
            rest = unmarked
        amounts = self._marked(COUNT, LEFT)
        if len(rest) < len(self._lines) and self._kept and not whole and not self._implies_the_rest():
            return []
        if len(rest) == 1:
            return self._units_of(rest[0], amounts, is_whole=bool(whole))
        means_the_rest = all_by_default or len(rest) < len(self._lines)
        if whole or (means_the_rest and not amounts and not self._marked(SOME)):
            return [unit for unit in self.units if unit.key in {line.key for line in rest}]
        return []

    @cached_property
    def _lines(self) -> list[Record]:
        return distinct(self.units)

    @cached_property
    def _exceptions(self) -> list[Span]:
        """The marks of things that are kept, without those of another record's id."""
        return [span for span in self._marked(KEEP) if sum(map(str.isdigit, span.text)) < 4]

    @cached_property
    def _kept(self) -> list[Record]:
        return [found[0] for span in self._exceptions if len(found := self._linked(span, self._lines)) == 1]

    @cached_property
    def _spoken_of(self) -> list[Record]:
        """The lines that the text names, marked or not."""
        return [
            line
            for line in self._lines
            if terms(line.title)[-1:] and terms(line.title)[-1] in terms(self.text)
        ]

    def _implies_the_rest(self) -> bool:
        """To keep a thing may mean all else, though "one lamp is enough, drop the other two" does not."""
        is_counted = any(1 < number < len(self.units) for number in exact.counts_in(self.text))
        is_sure = all(span.confidence >= SURE for span in self._exceptions)
        return is_sure and (not is_counted or bool(self._marked(COUNT, LEFT)))

    def _by_name(self) -> list[Record]:
        amounts: dict[str, list[Span]] = {}
        unclear = []
        for span in self.named:
            found = self._meant_by(span)
            if self._is_taken_back(span):
                return []
            if self._is_stray(span):
                continue
            if any(self._may_be_a_mislink(span, line) for line in found):
                unclear.append(list[Record]())
                continue
            own = [it for it in self._marked(COUNT, LEFT, ALL) if self._nearest_name(it) is span]
            takes_all = not span.role or any(it.role == ALL or "both" in terms(it.text) for it in own)
            if len(found) == 1 or (found and takes_all):
                for line in found:
                    amounts.setdefault(line.key, []).extend(own if len(found) == 1 else ())
            else:
                unclear.append(found)
        # Words that fit nothing may be a second name for a line already chosen, unless another line is free.
        is_settled = bool(amounts) and all(line.key in amounts or line in self._kept for line in self._lines)
        if not is_settled and not all(any(line.key in amounts for line in found) for found in unclear):
            return []
        chosen = [self._units_of(line, amounts[line.key]) for line in self._lines if line.key in amounts]
        return [unit for units in chosen for unit in units] if all(chosen) else []

    def _is_taken_back(self, span: Span) -> bool:
        """The same words are marked as kept further on."""
        return any(it.start > span.start and terms(it.text) == terms(span.text) for it in self._exceptions)

    def _is_stray(self, span: Span) -> bool:
        """A doubtful mark on words that no line has, beside a sure one."""
        sureness = span.confidence if terms(span.text) else 0
        is_doubtful = sureness < CLEAR <= max(it.confidence for it in self.named)
        return is_doubtful and not shares_a_word(span.text, self._lines)

    def _may_be_a_mislink(self, span: Span, line: Record) -> bool:
        """Only a loose likeness ties these words to the line, and quite other words mean it too."""
        others = [it for it in self.named if not set(terms(it.text)) & set(terms(span.text))]
        return not self._fits_well(span, line) and any(self._meant_by(it) == [line] for it in others)

    def _fits_well(self, span: Span, line: Record) -> bool:
        return shares_a_word(span.text, [line]) or self.matcher.likeness(span.text, line) >= SYNONYM

    def _meant_by(self, span: Span) -> list[Record]:
        """Words do not mean a line that the same message calls something else, if they can mean another."""
        found = self._linked(span, self._lines)
        if len(found) > 1:
            found = [line for line in found if line not in self._kept] or found
        if not span.role or exact.position_in(span.text) is not None:
            return found

        def goes_by_other_words(line: Record) -> bool:
            others = [it for it in self._exceptions if not set(terms(it.text)) & set(terms(span.text))]
            is_kept = any(overlap(it.text, line).name for it in others) and line in self._kept
            return is_kept or (line in self._spoken_of and not self._fits_well(span, line))

        free = [line for line in self._lines if not goes_by_other_words(line)]
        if found and all(line in free for line in found):
            return found
        return self._linked(span, free) or [line for line in found if overlap(span.text, line).total]

    def _linked(self, span: Span, lines: Sequence[Record]) -> list[Record]:
        if not span.role:
            return [line for line in lines if overlap(span.text, line).name]
        if not shares_a_word(span.text, lines):
            listed, position = self.offered or lines, exact.position_in(span.text)
            if position is not None and -len(listed) <= position < len(listed):
                return [listed[position]]
            if len(lines) == 1 and (span.confidence < CLEAR or self.matcher.may_mean(span.text, lines[0])):
                return list(lines)
        return self.matcher.best(span.text, lines)

    def _units_of(self, line: Record, amounts: Sequence[Span], *, is_whole: bool = False) -> list[Record]:
        """Empty if the numbers do not fit what there is, or one that might matter is not marked."""
        units = [unit for unit in self.units if unit.key == line.key]
        figures = [
            numbers[0] if span.role == COUNT else len(units) - numbers[0]
            for span in sorted(amounts, key=lambda span: (span.role != COUNT, -span.confidence))
            if span.role != ALL and (numbers := exact.numbers_in(span.text, loosely=True))
        ]
        if fitting := [count for count in figures if 0 < count < len(units)]:
            return units[: fitting[0]]
        if figures:
            is_a_set = len(units) == 1 and (not self.named or any(span.role == LEFT for span in amounts))
            return units if len(units) in figures or is_a_set else []
        if len(units) == 1 or is_whole or any(span.role == ALL for span in amounts):
            return units
        may_be_fewer = amounts or any(0 < number < len(units) for number in exact.counts_in(self.text))
        return [] if may_be_fewer else units

    def _marked(self, *roles: str) -> list[Span]:
        return [span for span in self.spans if span.role in roles]

    def _nearest_name(self, amount: Span) -> Span:
        """A number more often stands before its noun than after it."""

        def distance(name: Span) -> int:
            return name.start - amount.end if name.start >= amount.end else 2 * (amount.start - name.end)

        return min(self.named, key=distance)

    def _adjoins_a_name(self, span: Span) -> bool:
        before, after = (
            [it.start - span.end for it in self.named],
            [span.start - it.end for it in self.named],
        )
        return not self._exceptions and any(
            0 <= gap <= _ADJOINING for gap in (*before, *(2 * it for it in after))
        )
