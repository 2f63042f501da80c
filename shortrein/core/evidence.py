"""Evidence, and citations of it."""

from datetime import date, datetime

from shortrein.core.frozen import Frozen


class Citation(Frozen):
    source: str
    quote: str


class Evidence(Frozen):
    """Something a tool returned for this ticket, in words that a reply can cite."""

    source: str
    text: str
    at: datetime | date | None = None
    """When it happened or took effect, not when it was recorded."""
    topic: str = ""
    """Later evidence with the same source and topic supersedes it; a model is then not shown this one."""
    internal: bool = False
    """For staff only. The verifier refuses a reply that cites it."""

    def cite(self, quote: str | None = None) -> Citation:
        """A citation of `quote`, or of the whole text."""
        return Citation(source=self.source, quote=self.text if quote is None else quote)
