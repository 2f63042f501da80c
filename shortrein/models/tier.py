"""One tier, and what this process has learned about its server."""

import time
from dataclasses import dataclass, field

import anyio
from anyio.lowlevel import RunVar

from shortrein.models.job import Transport
from shortrein.models.prices import Price
from shortrein.telemetry.logs import log


@dataclass
class Tier:
    name: str
    model: str
    transport: Transport
    price: Price
    concurrency: int = 8
    takes_schema: bool | None = None
    """Whether the server enforces a JSON schema; None until it has answered."""
    _rests_until: float | None = None
    _slots: RunVar[anyio.Semaphore] = field(default_factory=lambda: RunVar("slots"))

    @property
    def slots(self) -> anyio.Semaphore:
        if (slots := self._slots.get(None)) is None:
            self._slots.set(slots := anyio.Semaphore(self.concurrency))
        return slots

    def admits(self, seconds: float) -> bool:
        """A tier that is down gets one request every `seconds`, so that tickets do not queue up behind it."""
        if self._rests_until is None:
            return True
        if time.monotonic() < self._rests_until:
            return False
        self._rests_until = time.monotonic() + seconds
        return True

    def went_down(self, seconds: float, why: str) -> None:
        if seconds and self._rests_until is None:
            log.warning("Tickets go on without the %s tier. %s Run `shortrein doctor`.", self.name, why)
        self._rests_until = time.monotonic() + seconds

    def answered(self) -> None:
        self._rests_until = None
