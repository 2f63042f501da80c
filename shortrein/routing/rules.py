"""Rules: what is settled by a pattern, before any classifier runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Rule:
    name: str
    """Finishes the sentence "It looks like ...", for the person who gets the ticket."""
    pattern: str
    """A regular expression, searched for in the subject and the new text, in any letter case."""
    then: Literal["sensitive", "person", "ignore"]
    """`sensitive` goes to the front of the review queue; `ignore` is recorded and never answered."""


def first_match(rules: Sequence[Rule], text: str) -> Rule | None:
    return next((rule for rule in rules if re.search(rule.pattern, text, re.IGNORECASE | re.MULTILINE)), None)
