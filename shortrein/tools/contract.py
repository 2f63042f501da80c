"""What a tool promises, beyond its schemas. All of it is hashed into the bundle."""

from typing import Literal

from shortrein.core.frozen import Frozen
from shortrein.core.result import Fault


class Contract(Frozen):
    version: int
    scope: Literal["customer", "public"]
    """A `customer` tool is never called for a sender whom the desk has not identified."""
    addressing: str
    """How things are named: our ids and the provider's."""
    ordering: str
    paging: str = "One page; nothing is left out."
    time: str = "Results carry no times."
    """Which times are of the event, and which of its recording."""
    freshness: str = "Read at the time of the call."
    permissions: str = "Read-only."
    errors: tuple[Fault, ...] = ("timeout", "unavailable", "forbidden", "malformed", "cut_off")
    remote: bool = False
    """Whether a call costs money or time. Such a call is journalled, and not repeated after a crash."""
