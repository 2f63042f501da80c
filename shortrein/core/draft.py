"""A reply before it is verified."""

from typing import Self

from shortrein.core.evidence import Citation, Evidence
from shortrein.core.frozen import Frozen


class Statement(Frozen):
    """A sentence or two of a reply. Without citations it may hold no number, date, id or link."""

    text: str
    citations: tuple[Citation, ...] = ()
    computed: tuple[str, ...] = ()
    """Figures in the text that code worked out from the cited evidence."""


def say(text: str, *support: Evidence | Citation, computed: tuple[object, ...] = ()) -> Statement:
    """A statement and what supports it."""
    citations = tuple(item.cite() if isinstance(item, Evidence) else item for item in support)
    return Statement(text=text, citations=citations, computed=tuple(str(figure) for figure in computed))


class Draft(Frozen):
    statements: tuple[Statement, ...]

    @classmethod
    def of(cls, *statements: Statement) -> Self:
        """A draft that says each thing once."""
        return cls(statements=tuple(dict.fromkeys(statements)))

    @property
    def text(self) -> str:
        return "\n\n".join(statement.text for statement in self.statements)

    @property
    def citations(self) -> tuple[Citation, ...]:
        return tuple(dict.fromkeys(cited for said in self.statements for cited in said.citations))
