"""A ticket's category, from what each of its sentences asks for."""

from collections.abc import Mapping
from dataclasses import dataclass

from shortrein.core.classification import ASIDE, UNKNOWN, Classification, Part
from shortrein.routing.classifier import Classifier
from shortrein.routing.reading import sentences


@dataclass(frozen=True)
class Router:
    classifier: Classifier
    intents: Mapping[str, str]
    """Each label's category. Of several in one ticket, the one listed first names the ticket's category."""
    threshold: float

    def classify(self, subject: str, text: str) -> Classification:
        parts = [self._part(sentence) for sentence in sentences(text)]
        requests = [part for part in parts if part.best != ASIDE]
        if subject.strip():
            parts.insert(0, self._part(subject, in_subject=True))
            requests = requests or [part for part in parts if part.best != ASIDE]

        def settle(category: str, confidence: float, reason: str) -> Classification:
            return Classification(
                category=category,
                confidence=confidence,
                layer="classifier",
                reason=reason,
                parts=tuple(parts),
            )

        sure = [part for part in requests if part.intent != UNKNOWN]
        for part in requests:
            if part.best == UNKNOWN and (part.confidence >= self.threshold or not sure):
                return settle(UNKNOWN, part.confidence, f"This desk does not handle “{part.text}”")
        if not requests:
            return settle(UNKNOWN, 0, "No request was recognised in it.")
        if not sure:
            guess = max(requests, key=lambda part: part.confidence)
            doubt = f"{guess.confidence:.2f}, under the threshold of {self.threshold:.2f}"
            return settle(UNKNOWN, guess.confidence, f"Unsure: the best guess is {guess.best} ({doubt}).")
        order = list(self.intents)
        lead = min(sure, key=lambda part: (order.index(part.intent), -part.confidence))
        return settle(self.intents[lead.intent], lead.confidence, f"Read as {lead.intent}.")

    def _part(self, text: str, *, in_subject: bool = False) -> Part:
        guess = self.classifier.predict(text)
        intent = guess.best if guess.confidence >= self.threshold else UNKNOWN
        return Part(
            text=text,
            intent=intent,
            best=guess.best,
            confidence=round(guess.confidence, 4),
            in_subject=in_subject,
        )
