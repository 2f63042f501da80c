from pathlib import Path

import pytest

from contracts.products import Variant
from shortrein.dialogue.matching import Matcher, is_all_that_was_said, other_version, terms
from shortrein.dialogue.network import load_network
from shortrein.routing.encoder import DEFAULT_ENCODER, load_encoder


def variant(name, **options):
    key = "-".join([name, *options.values()])
    return Variant(item_id=key, product_id=name, name=name, options=options, price=30, available=True)


LINES = [
    variant("Merino Sweater", color="blue"),
    variant("T-Shirt", color="red"),
    variant("Bath Towel", color="white"),
    variant("Hand Towel", color="white"),
]
JACKETS = [
    variant("Jacket", size=size, color=color) for size in ("M", "L", "XL") for color in ("navy", "olive")
]


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ("sweaters", ["Merino Sweater"]),
        ("swaeter", ["Merino Sweater"]),
        ("tshirt", ["T-Shirt"]),
        ("blue one", ["Merino Sweater"]),
        ("wool pullover", ["Merino Sweater"]),
        ("hand towels", ["Hand Towel"]),
        ("towel", ["Bath Towel", "Hand Towel"]),
        ("tax rebate", []),
    ],
)
def test_words_are_linked_to_the_records_that_they_fit_best(words, names):
    assert [line.name for line in Matcher(load_encoder(DEFAULT_ENCODER)).best(words, LINES)] == names


@pytest.mark.parametrize(
    ("wishes", "wanted"),
    [
        (["large"], "Jacket-L-navy"),
        (["extra large"], "Jacket-XL-navy"),
        (["a size up"], "Jacket-L-navy"),
        (["olive", "size L"], "Jacket-L-olive"),
        (["large", "cotton"], None),
        (["navy"], None),
        ([], None),
    ],
)
def test_another_version_keeps_every_option_that_is_not_mentioned(wishes, wanted):
    found = other_version(JACKETS[0], wishes, JACKETS)

    assert (found and found.key) == wanted


@pytest.mark.parametrize(
    ("text", "lined", "fits"),
    [
        ("a 9, not lined", "yes", False),
        ("a 9, non-lined", "no", True),
        ("a 9, and lined", "no", False),
        ("the lined boots in a 9, no rush", "yes", True),
        ("a 9", "no", True),
    ],
)
def test_a_version_does_not_fit_words_that_speak_against_its_yes_or_no(text, lined, fits):
    old, new = (variant("Boots", size=size, lined=lined) for size in "89")

    assert is_all_that_was_said(text, old, new, [old, new]) == fits


def test_a_whole_word_outranks_one_that_only_ends_alike():
    gift, brand = variant("gift card"), variant("mastercard")

    assert Matcher(None).best("my Mastercard", [gift, brand]) == [brand]
    assert Matcher(None).best("my gift card", [gift, brand]) == [gift]


@pytest.mark.parametrize(
    ("one", "many"), [("battery", "batteries"), ("hoodie", "hoodies"), ("tie", "ties"), ("box", "boxes")]
)
def test_a_plural_is_its_singular(one, many):
    assert terms(one) == terms(many)


def test_the_readers_synonyms_link_more_everyday_words_than_the_encoder_alone():
    things = {
        "pants": "Slim Stretch Chinos",
        "top": "Ribbed Modal Tank",
        "coat": "Quilted Down Parka",
        "hat": "Merino Rib Beanie",
        "pot": "Enameled Dutch Oven",
        "jug": "Glazed Water Pitcher",
        "blanket": "Alpaca Throw",
        "lead": "Reflective Rope Leash",
        "buggy": "Compact Travel Stroller",
        "spade": "Stainless Garden Trowel",
    }
    lines, encoder = list(map(variant, things.values())), load_encoder(DEFAULT_ENCODER)
    network = load_network(Path(__file__).parents[3] / "flows/reader.npz")

    alone, taught = (
        sum([line.name for line in matcher.best(words, lines)] == [name] for words, name in things.items())
        for matcher in (Matcher(encoder), Matcher(encoder, network))
    )

    assert taught > alone
