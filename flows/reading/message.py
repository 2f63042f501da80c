"""One message from a customer, read."""

from dataclasses import dataclass

from flows.reading.clauses import Classify, Clause, clause_of, clauses_of
from shortrein import Classification


@dataclass(frozen=True)
class Message:
    subject: Clause | None
    clauses: tuple[Clause, ...]
    text: str

    @property
    def subject_text(self) -> str:
        return self.subject.text if self.subject else ""


def read_message(routed: Classification, text: str, classify: Classify) -> Message:
    """A model's labels have passed their own gate, and are for whole sentences."""
    body = [part for part in routed.parts if not part.in_subject]
    subjects = [clause_of(part) for part in routed.parts if part.in_subject]
    if routed.layer == "model":
        clauses = [Clause(part.text, part.best, 1, part.text) for part in body]
    else:
        clauses = clauses_of(body, classify)
    return Message(subjects[0] if subjects else None, tuple(clauses), text)
