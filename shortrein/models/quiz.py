"""Control sentences, whose labels are known, asked in the same call as the real question.

A model's own confidence proves nothing. One that cannot label these is not believed about the ticket.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from shortrein.core.hashing import digest
from shortrein.models.job import Completion
from shortrein.models.parsing import T, parse
from shortrein.models.shapes import one_of, shape


@dataclass(frozen=True)
class Quiz:
    labels: Mapping[str, str]
    """What each label means."""
    controls: Mapping[str, str]
    """Each sentence's right label."""

    @property
    def legend(self) -> str:
        return "The labels:\n" + "\n".join(f"- {label}: {meaning}" for label, meaning in self.labels.items())

    def paper(self, seed: str, count: int) -> "Paper | None":
        """No two of its sentences share a label, and the same ticket always gets the same ones."""
        shuffled = sorted(self.controls, key=lambda sentence: digest([seed, sentence]))
        chosen = list({self.controls[sentence]: sentence for sentence in shuffled}.values())[:count]
        return Paper(self, {f"c{n}": sentence for n, sentence in enumerate(chosen, 1)}) if chosen else None


@dataclass(frozen=True)
class Paper:
    quiz: Quiz
    sentences: Mapping[str, str]

    @property
    def words(self) -> str:
        listed = "\n".join(f"{name}: {sentence}" for name, sentence in self.sentences.items())
        return (
            "Under `controls`, label each of these messages by what it asks of us in the end. They have "
            f"nothing to do with the customer. Then do the job itself under `answer`.\n{listed}"
        )

    def around(self, output: type[BaseModel]) -> type[Any]:
        controls = shape("Controls", **dict.fromkeys(self.sentences, one_of(self.quiz.labels)))
        return shape("Response", controls=controls, answer=output)

    def mark(self, completion: Completion, output: type[T]) -> T | str:
        if isinstance(response := parse(completion, self.around(output)), str):
            return response
        given = response.controls.model_dump()
        if any(given[name] != self.quiz.controls[sentence] for name, sentence in self.sentences.items()):
            return "it mislabelled a control sentence"
        answer: T = response.answer
        return answer
