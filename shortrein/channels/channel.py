"""What the outbox needs of a channel."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol

from shortrein.store.outbox import Message


@dataclass(frozen=True)
class Delivered:
    pass


@dataclass(frozen=True)
class Withheld:
    """A person has the conversation, so the reply became a private note."""

    reason: str


@dataclass(frozen=True)
class Undelivered:
    reason: str
    then: Literal["retry", "give up", "stop the channel"] = "retry"
    retry_after: float = 0
    """Seconds that the receiver asked us to wait."""


Sent = Delivered | Withheld | Undelivered


class Channel(Protocol):
    AT_ONCE: ClassVar[int]
    """The most messages that one process may have on their way."""

    async def send(self, message: Message) -> Sent:
        """`message.key` is the same on every try."""
