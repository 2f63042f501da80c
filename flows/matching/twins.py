"""Telling apart the lines of an order that one name fits: two helmets, or two kinds of kettle."""

import re
from collections.abc import Sequence

from contracts.orders import Item
from flows.matching.keeping import kept, praised
from flows.matching.options import values_in
from flows.reading.cues import pattern

_BOTH = pattern(r"both|(?<!of )the (?:two|2|three|3)|all (?:two|three|four|of the|the|\d)")
_ONE = pattern(r"one of|just one|only one|one pair|the (?:spare|extra|duplicate)")
_CHEAPER, _DEARER = (
    pattern("cheaper|cheapest|less expensive"),
    pattern("(?:more|most) expensive|pricier|dearer"),
)


def singled_out(twins: Sequence[Item], said: str, around: str, *, plural: bool) -> list[Item] | None:
    """None if the words leave it open."""
    if len(twins) == 1:
        return list(twins)
    alike = len({twin.item_id for twin in twins}) == 1
    for text in (said, around):
        wanted, keeping = _pointed_at(twins, text)
        left = [twin for twin in twins if twin not in keeping]
        if len(wanted) == 1 and wanted[0] in left and not (text is said and _BOTH.search(said)):
            return wanted
        if keeping and len(left) == 1:
            return left
        if text is said and not keeping and not _ONE.search(said):
            if (plural or _BOTH.search(said)) and not re.search(r"\b(?:that|which)\b", said, re.IGNORECASE):
                return list(twins) if len(wanted) in (0, len(twins)) else None
            if len(wanted) == len(twins) and re.search(r"\band\b", said, re.IGNORECASE):
                return wanted
        if wanted:
            return None
    return [twins[0]] if alike and (_ONE.search(said) or not plural) else None


def _pointed_at(twins: Sequence[Item], text: str) -> tuple[list[Item], list[Item]]:
    """The lines that the text picks by an option, a price or an id: to part with, and to keep."""
    pointers = [
        (
            one.start,
            one.end,
            one.negated,
            [twin for twin in twins if twin.options.get(one.option) == one.value],
        )
        for one in values_in(text, twins)
        if not one.doubtful
    ]
    for twin in twins:
        exact = re.finditer(
            rf"(?<![\d.])(?:{re.escape(str(twin.price))}|{re.escape(twin.item_id)})(?!\d)", text
        )
        pointers += [(*found.span(), False, [twin]) for found in exact if len(found.group()) > 3]
    for words, pick in ((_CHEAPER, min), (_DEARER, max)):
        price = pick(twin.price for twin in twins)
        pointers += [(*m.span(), False, [t for t in twins if t.price == price]) for m in words.finditer(text)]

    wanted: list[list[Item]] = []
    keeping: list[Item] = []
    for start, end, negated, lines in pointers:
        if len(lines) == len(twins):
            continue
        if negated or kept(text, start, end) or praised(text, start, end):
            keeping += lines if len(lines) == 1 else []
        else:
            wanted.append(lines)
    common = [twin for twin in twins if wanted and all(twin in lines for lines in wanted)]
    return common or [twin for twin in twins if any(twin in lines for lines in wanted)], keeping
