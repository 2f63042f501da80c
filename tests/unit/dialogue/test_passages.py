"""From the marks of a question to the words that are looked up."""

import re
from datetime import date

import pytest

from shortrein.core.reading import Span
from shortrein.dialogue.filling import Message, _passages


def passages(written):
    """[A question], {a faint mark of one} and <another request's>."""
    text, ours, others = "\n", [], []
    for part in re.split(r"([\[{<].*?[\]}>])", written):
        if part[:1] in ("[", "{", "<"):
            sure, spans, part = part[0] != "{", others if part[0] == "<" else ours, part[1:-1]
            spans.append(Span(role="marked", text=part, start=len(text), confidence=1 if sure else 0.6))
        text += part
    return _passages(ours, Message(text, text, {}, date(2026, 1, 1), "USD"), others)


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("I use {a wheelchair}. [Will it fit]?", ["I use a wheelchair. Will it fit?"]),
        ("It is for a dog[. Is it safe]?", ["It is for a dog. Is it safe?"]),
        ("Tell me [your hours]. [Can I park]?", ["Tell me your hours.", "Can I park?"]),
        ("{Is it lined}? [Can I wash it]?", ["Is it lined?", "Can I wash it?"]),
        ("[Is it lined]? I wonder {about hoods}.", ["Is it lined?", "I wonder about hoods."]),
        ("I wondered {about engraving}.", ["I wondered about engraving."]),
        ("Cancel the <fan>. Secondly, [do you repair them]?", ["do you repair them?"]),
        ("Where is my <fan> and [do you sell filters]?", ["do you sell filters?"]),
        ("Cancel the <fan>. For the heater, [is there a manual]?", ["For the heater, is there a manual?"]),
        ("Cancel the <fan>. Do you [repair them]?", ["Do you repair them?"]),
    ],
)
def test_a_question_keeps_what_it_needs_and_no_more(written, asked):
    assert passages(written) == asked
