"""What a desk tells language models, and where it lets them help."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from shortrein.core.classification import ASIDE, UNKNOWN
from shortrein.models.job import Job
from shortrein.models.quiz import Quiz

_ALWAYS = {
    ASIDE: "asks for nothing: a greeting, thanks, a reason or a remark",
    UNKNOWN: "asks for something that no other label covers",
}


@dataclass(frozen=True, kw_only=True)
class Assistance:
    meanings: Mapping[str, str]
    """What each of the classifier's labels means."""
    controls: Mapping[str, str]
    """Invented messages, each with its right label. A model must label a few of them to be believed."""
    open_questions: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By category, the causes of escalation after which a model may look for an answer in evidence."""
    jobs: Sequence[Job] = ()
    """The desk's own, for the bundle."""

    def quiz(self, intents: Collection[str]) -> Quiz:
        labels = {str(label): self.meanings.get(label, label.replace("_", " ")) for label in intents}
        return Quiz({**labels, **_ALWAYS}, {text: str(label) for text, label in self.controls.items()})
