"""Reviewers' corrections as examples. They label a ticket, and the router learns from sentences."""

from collections.abc import Iterable

from shortrein.core.classification import ASIDE, UNKNOWN
from shortrein.files.quoting import new_text
from shortrein.routing.examples import Example
from shortrein.routing.reading import sentences
from shortrein.routing.router import MOST_SENTENCES, Router
from shortrein.store.corrections import Correction


def as_examples(corrections: Iterable[Correction], router: Router) -> list[Example]:
    """One whose label the desk no longer has, or that has no words, teaches nothing."""
    found = (_example(correction, router) for correction in corrections)
    return [example for example in found if example]


def _example(correction: Correction, router: Router) -> Example | None:
    categories = {**router.intents, UNKNOWN: UNKNOWN}
    labels = [label for label, category in categories.items() if category == correction.category]
    if correction.intent:
        labels = [correction.intent] if correction.intent in categories else []
    written = sentences(new_text(correction.body))[:MOST_SENTENCES] or sentences(correction.subject)
    odds = {sentence: router.classifier.predict(sentence).odds for sentence in written}
    if not (labels and odds):
        return None

    def fit(sentence: str, label: str) -> float:
        """A ticket was wrongly taken on for the sentence that looks most like a request."""
        chances = odds[sentence]
        if label == UNKNOWN:
            return 1 - chances.get(ASIDE, 0) - chances[UNKNOWN] / 2
        return chances.get(label, 0) + (1 - chances.get(ASIDE, 0)) / 10

    sentence, label = max(((one, label) for one in odds for label in labels), key=lambda pair: fit(*pair))
    return Example(text=sentence, label=str(label))
