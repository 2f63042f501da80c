"""What a tool or a worker returns. Finding nothing and failing are different values."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeAlias, TypeVar

T_co = TypeVar("T_co", covariant=True)

Fault = Literal["timeout", "unavailable", "forbidden", "malformed", "budget", "cut_off", "error"]


@dataclass(frozen=True)
class Found(Generic[T_co]):
    value: T_co
    kind: Literal["found"] = "found"


@dataclass(frozen=True)
class Nothing:
    """We looked everywhere it could be, and it is not there."""

    reason: str
    kind: Literal["nothing"] = "nothing"


@dataclass(frozen=True)
class Failed:
    """We could not look, or could not finish looking. It says nothing about what is there."""

    fault: Fault
    reason: str
    kind: Literal["failed"] = "failed"


Result: TypeAlias = Found[T_co] | Nothing | Failed
