"""Marked words are given, so that no test rests on the reader's weights."""

import pytest

from contracts.products import Variant
from shortrein.core.reading import Span
from shortrein.dialogue.matching import Matcher
from shortrein.dialogue.parts import PartPicker


def picked(units, text, *marks):
    units = [Variant(item_id=it, product_id=it, name=it, options={}, price=9, available=True) for it in units]
    spans = [
        Span(role=role, text=words, start=text.index(words), confidence=sure) for role, words, sure in marks
    ]
    named = [span for span in spans if span.role == "items"]
    return [
        it.key for it in PartPicker(Matcher(None), units, [], spans, named, text).picked(all_by_default=True)
    ]


@pytest.mark.parametrize(
    ("text", "found"),
    [("Keep the lamp, drop the rest", ["Rug"]), ("One lamp will do, drop the other two", [])],
)
def test_what_is_not_kept_is_meant_unless_a_number_says_otherwise(text, found):
    assert picked(["Lamp", "Lamp", "Lamp", "Rug"], text, ("keep", "lamp", 0.9)) == found


def test_a_doubtful_exception_does_not_choose_everything_else():
    assert picked(["Lamp", "Rug"], "Cancel the order with the lamp in it", ("keep", "lamp", 0.7)) == []


@pytest.mark.parametrize(("sure", "found"), [(0.5, ["Lamp"]), (0.95, [])])
def test_words_that_fit_nothing_are_passed_over_only_if_their_mark_is_doubtful(sure, found):
    marks = ("items", "lamp", 1), ("items", "hallway", sure)

    assert picked(["Lamp", "Rug"], "The lamp for the hallway", *marks) == found


def test_a_count_of_pieces_means_the_one_thing_that_has_them():
    assert picked(["Chair"], "It came with two legs split", ("count", "two", 0.9)) == ["Chair"]
    assert picked(["Chair"], "Two chairs came split", ("count", "Two", 0.9), ("items", "chairs", 1)) == []
