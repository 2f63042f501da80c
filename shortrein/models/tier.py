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
    _rests_until: float = 0
    _slots: RunVar[anyio.Semaphore] = field(default_factory=lambda: RunVar("slots"))

    @property
    def slots(self) -> anyio.Semaphore:
        if (slots := self._slots.get(None)) is None:
            self._slots.set(slots := anyio.Semaphore(self.concurrency))
        return slots

    @property
    def resting(self) -> bool:
        """A tier that is down is not asked, so that tickets do not queue up behind its timeouts."""
        return time.monotonic() < self._rests_until

    def rest(self, seconds: float, why: str) -> None:
        if seconds and not self.resting:
            log.warning(
                "The %s tier is left alone for %g s. %s Run `shortrein doctor`.", self.name, seconds, why
            )
        self._rests_until = time.monotonic() + seconds
