"""What the outbox needs of a channel."""

from dataclasses import dataclass
from typing import Protocol

from shortrein.store.outbox import Message


@dataclass(frozen=True)
class Delivered:
    pass


@dataclass(frozen=True)
class Undelivered:
    reason: str
    permanent: bool = False


class Channel(Protocol):
    def send(self, message: Message) -> Delivered | Undelivered:
        """It may block; it runs on a thread. `message.key` is the same on every try."""
