"""Which items of an order a return or a swap is about."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from contracts.orders import Item, Order
from flows.matching.keeping import kept, praised
from flows.matching.naming import GENERAL, phrases
from flows.matching.options import values_in
from flows.matching.products import NOUN, Mention, mentions
from flows.matching.twins import singled_out
from flows.matching.words import PHRASE_ENDS, words
from flows.reading.cues import pattern

_EVERYTHING = pattern(
    r"everything|every(?: single| last)? (?:item|thing|one|piece)|the (?:whole )?lot"
    r"|in (?:full|its entirety)(?! to)",
    r"(?:whole|entire|complete|full) (?:order|thing|parcel|package|delivery|box|shipment|purchase|contents)",
    r"(?<!at )(?<!after )(?<!that's )(?<!thats )(?<!is )(?<!first of )all(?! right| good| I\b)",
)
_THE_REST = pattern(
    r"everything else|the rest|(?:the|all) (?:other|remaining) (?:\w+ )?(?:items|things|stuff)|the others"
)
_THE_ORDER = re.compile(
    r"\b(?:return(?:ing)?|send(?:ing)?"
    r"|take)(?: back)?(?: (?:my|the|this|that))?(?: \w+)? order\b(?<!from order)"
    r"|\b(?:return(?:ing)?|send(?:ing)? back) {3,}",
    re.IGNORECASE,
)
_SOME = pattern(
    r"some\w*|an item|one (?:item|thing|of)|a (?:few|couple)|part of|(?:two|three|\d) (?:of|items|things)"
)
_SEVERAL = pattern(r"both|them|they|these|those|the following|items|things")
_ADDED = pattern(r"too(?=\W*$)|also|as well|same (?:goes )?for|ditto|plus")
_OBJECT = re.compile(
    r"(?:\b(?:return\w*|back|send\w*|exchange|swap|and|plus|except|but|keep\w*)|[,&]) +\w+ $", re.I
)


@dataclass(frozen=True)
class Words:
    """What the customer wrote about one order's items, with order ids blanked."""

    said: str
    around: str
    subject: str = ""
    order_named: bool = False


def items_meant(words: Words, order: Order, *, whole_order: bool) -> list[Item] | None:
    """None if the words leave it open. `whole_order` allows "everything", which a swap cannot mean."""
    said, around = words.said, words.around
    if _names_something_else(said, order.items):
        return None
    named = [m for m in mentions(said, order.items) if not kept(said, m.start, m.end)]
    if whole_order and (everything := _everything(words, order, named)) is not None:
        return everything or None

    remarks = [m for m in mentions(around, order.items) if m.strength >= NOUN or not named]
    loose = [m for m in remarks if not kept(around, m.start, m.end) and not praised(around, m.start, m.end)]
    if named:
        covered = {name for mention in named for name in mention.names}
        extra = [mention for mention in loose if not mention.names & covered]
        if not all(_is_added(mention, around) for mention in extra):
            return None
        return _lines([*named, *extra], words, order)
    if len(order.items) == 1:
        return list(order.items)
    loose = loose or (mentions(words.subject, order.items) if not remarks else [])
    if len({mention.names for mention in loose}) > 1 and not _SEVERAL.search(said):
        return _lines(loose, words, order) if all(_is_added(m, around) for m in loose) else None
    if not loose and whole_order and len(order.items) == 2 and re.search(r"\bboth\b", said, re.IGNORECASE):
        return list(order.items)
    return _lines(loose, words, order)


def _everything(words: Words, order: Order, named: list[Mention]) -> list[Item] | None:
    """All but what is kept; empty if that is unclear; None if it is not everything that is asked for."""
    said, text = words.said, f"{words.said}\n{words.around}"
    rest = any(not kept(said, *found.span()) for found in _THE_REST.finditer(said))
    all_of = [found for found in _EVERYTHING.finditer(said) if not kept(said, *found.span())]
    all_of = [
        found for found in all_of if not any(0 <= m.start - found.end() <= 8 for m in named if m.plural)
    ]
    if not rest and not named and not all_of:
        all_of = [found for found in _EVERYTHING.finditer(words.around) if _is_scope(found, words.around)]
    whole = words.order_named and _THE_ORDER.search(said) and not _SOME.search(said)
    if not (rest or all_of or (whole and not named and not mentions(words.around, order.items))):
        return None
    if named and all(found.group().lower() in ("all", "in full") for found in all_of):
        return None if not rest else []

    staying = [
        mention
        for mention in mentions(text, order.items)
        if kept(text, mention.start, mention.end) or (rest and praised(text, mention.start, mention.end))
    ]
    if (rest and not staying) or _keeps_something_unnamed(text, staying):
        return []
    items = list(order.items)
    for mention in staying:
        twins = mention.among(order.items)
        clause = (
            text[: mention.start][-25:].lower().rpartition("the ")[2]
            + text[mention.start :].partition("\n")[0]
        )
        if (lines := singled_out(twins, clause, "", plural=mention.plural)) is None:
            return []
        items = [item for item in items if item not in lines]
    return items


def _is_scope(found: re.Match[str], around: str) -> bool:
    """A clause such as "All of it." or "The whole order, please."."""
    clause = around[: found.start()].rpartition("\n")[2] + around[found.end() :].partition("\n")[0]
    return all(word.stem in {*PHRASE_ENDS, "the", "yes"} for word in words(clause))


def _keeps_something_unnamed(text: str, staying: list[Mention]) -> bool:
    return not staying and any(kept(text, phrase[0].start, phrase[-1].end) for phrase in phrases(text))


def _is_added(mention: Mention, around: str) -> bool:
    """A line of a list, or an afterthought: "The mug too."."""
    before, after = around[: mention.start].rpartition("\n")[2], around[mention.end :].partition("\n")[0]
    listed = len(words(before)) <= 3 and not any(
        w.raw.isalpha() for w in words(re.sub(r"\(.*?\)", "", after))
    )
    return listed or (len(words(before + after)) <= 7 and bool(_ADDED.search(f"{before} {after}")))


def _lines(named: Sequence[Mention], words: Words, order: Order) -> list[Item] | None:
    items: list[Item] = []
    exact = {name for mention in named if len(mention.names) == 1 for name in mention.names}
    for names in dict.fromkeys(m.names for m in named if len(m.names) == 1 or not m.names & exact):
        same = [mention for mention in named if mention.names == names]
        plural = any(mention.plural for mention in same)
        if (
            lines := singled_out(same[0].among(order.items), words.said, words.around, plural=plural)
        ) is None:
            return None
        items += lines
    return items or None


def _names_something_else(said: str, items: Sequence[Item]) -> bool:
    """Whether the thing to be returned, swapped or kept is nothing that the order holds."""
    known = [(m.start, m.end) for m in mentions(said, items)] + [
        (v.start, v.end) for v in values_in(said, items)
    ]
    for phrase in phrases(said):
        start, end = phrase[0].start, phrase[-1].end
        general = any(word.stem in GENERAL for word in phrase) or said[end:].lstrip().lower().startswith(
            "one"
        )
        if _OBJECT.search(said[:start]) and not general and not any(s < end and start < e for s, e in known):
            return True
    return False
