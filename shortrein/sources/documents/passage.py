"""A passage: the unit that is searched and cited."""

from datetime import date

from shortrein.core.evidence import Evidence
from shortrein.core.frozen import Frozen


class Passage(Frozen):
    document: str
    section: str
    text: str
    quote: str = ""
    """In a search result: the sentence or two of `text`, word for word, that best answer the question."""
    internal: bool = False
    """For staff only."""
    effective_from: date | None = None
    effective_until: date | None = None
    """The last day on which it holds."""

    def evidence(self) -> Evidence:
        source = f"{self.document} § {self.section}" if self.section else self.document
        return Evidence(source=source, text=self.text, at=self.effective_from, internal=self.internal)
