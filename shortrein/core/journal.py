"""Where paid steps are remembered."""

from typing import Protocol

from pydantic import JsonValue


class Journal(Protocol):
    """One ticket's record of steps that cost money or time, so that a retry does not repeat them."""

    def recall(self, step: str) -> JsonValue | None: ...

    async def record(self, step: str, value: JsonValue) -> None:
        """Returns once the value is durable."""


class NoJournal:
    """For work that must read everything afresh, such as the recheck before an action."""

    def recall(self, step: str) -> None:
        return None

    async def record(self, step: str, value: JsonValue) -> None:
        return None
