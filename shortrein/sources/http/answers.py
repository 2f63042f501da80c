"""Reading an API's answer by the mapping."""

from dataclasses import dataclass
from typing import Any

from shortrein.core.result import Failed, Fault
from shortrein.sources.cells import READERS, Row, as_text
from shortrein.sources.http.settings import Endpoint, FieldMap


@dataclass(frozen=True)
class Page:
    body: Any
    link: str | None
    """The Link header's next address."""


class ApiError(Exception):
    def __init__(self, fault: Fault, reason: str, *, passing: bool = False, wait: float = 0) -> None:
        self.failure = Failed(fault, reason)
        self.passing = passing
        """Whether another try might work."""
        self.wait = wait


def at(value: Any, path: str) -> Any:
    """None if there is nothing there."""
    for step in filter(None, path.split(".")):
        if isinstance(value, list) and step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def records_in(answer: Any, endpoint: Endpoint, setting: str) -> list[Any]:
    records = at(answer, endpoint.records)
    if not isinstance(records, dict | list):
        raise ApiError("malformed", f"The answer has no records at {endpoint.records!r} ({setting}.records).")
    return records if isinstance(records, list) else [records]


def rows_of(records: list[Any], endpoint: Endpoint, customer: str | None, setting: str) -> list[Row]:
    if endpoint.owner:
        owners = [at(record, endpoint.owner) for record in records]
        if None in owners:
            raise ApiError("malformed", f"A record has nothing at {endpoint.owner!r} ({setting}.owner).")
        records = [
            record for record, owner in zip(records, owners, strict=True) if as_text(owner) == customer
        ]
    fields = endpoint.fields.items()
    return [
        {name: _cell(record, how, f"{setting}.fields.{name}") for name, how in fields} for record in records
    ]


def _cell(record: Any, how: FieldMap, setting: str) -> object:
    value = at(record, how.path)
    if value is None and how.optional:
        return None
    try:
        if value is None or isinstance(value, dict | list):
            raise TypeError
        return READERS[how.type](value)
    except (ValueError, TypeError, ArithmeticError):
        raise ApiError("malformed", f"A record has no {how.type} at {how.path!r} ({setting}).") from None
