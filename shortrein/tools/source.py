"""What stands behind a tool."""

from abc import ABC, abstractmethod

from pydantic import JsonValue

from shortrein.core.result import Failed


class Source(ABC):
    """A tool finds the sources among its attributes, so they reach the bundle and `doctor` unasked."""

    @abstractmethod
    def describe(self) -> JsonValue:
        """All about it that decides behaviour. No secrets, no paths, no hosts."""

    def health(self) -> Failed | None:
        """Why it cannot be used now; None if it can. It may block."""
        return None
