"""The records that a slot can choose among, and the task that has its worker list them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, get_origin

from pydantic import BaseModel, JsonValue

from shortrein.core.evidence import Failed, Found, Record
from shortrein.core.reading import RequestData
from shortrein.dialogue.procedures import FromSlot, Slot, bound_fields
from shortrein.tools.toolbox import Toolbox
from shortrein.tools.worker import records_in


class LookupFailedError(Exception):
    def __init__(self, failure: Failed) -> None:
        self.failure = failure


class UnlistedError(Exception):
    """Those records have not been fetched yet."""

    def __init__(self, source: Enum, task: BaseModel) -> None:
        self.source, self.task = source, task


@dataclass
class Listings:
    """The records that a reader may choose among. Each slot's own worker lists them, inside the budget."""

    tools: Toolbox
    is_a_customer: bool = True
    _found: dict[tuple[Enum, str], list[Record]] = field(default_factory=dict)

    async def of(self, slot: Slot, values: dict[str, JsonValue], words: str) -> list[Record]:
        try:
            return self.at_hand(slot, values, words)
        except UnlistedError as wanted:
            await self.fetch(wanted.source, wanted.task)
        return self.at_hand(slot, values, words)

    def at_hand(self, slot: Slot, values: dict[str, JsonValue], words: str) -> list[Record]:
        assert slot.source is not None
        if (task := task_for(slot.source, [RequestData(procedure="", slots=values)], words)) is None:
            return []
        if (found := self._found.get((slot.source, task.model_dump_json(exclude_unset=True)))) is None:
            raise UnlistedError(slot.source, task)
        return [record for record in found if type(record) is slot.type]

    async def fetch(self, source: Enum, task: BaseModel) -> None:
        result = await source.value.run_beside(self.tools, task)
        if isinstance(result, Failed) and (self.is_a_customer or result.fault != "forbidden"):
            raise LookupFailedError(result)
        records = list(records_in(result.value)) if isinstance(result, Found) else []
        self._found[source, task.model_dump_json(exclude_unset=True)] = records

    @property
    def all(self) -> list[Record]:
        return [record for records in self._found.values() for record in records]


def task_for(member: Enum, requests: Sequence[RequestData], words: str) -> BaseModel | None:
    """None if the requests have none of the slots that it works on."""
    model: type[BaseModel] = member.value.args
    values: dict[str, Any] = {}
    ties = dict(bound_fields(model))
    for name, tie in ties.items():
        if not isinstance(tie, FromSlot):
            values[name] = words
            continue
        held = [request.slots[tie.name] for request in requests if tie.name in request.slots]
        flat = [it for value in held for it in (value if isinstance(value, list) else [value])]
        if flat:
            is_many = get_origin(model.model_fields[name].annotation) is tuple
            values[name] = tuple(dict.fromkeys(map(str, flat))) if is_many else flat[0]
    if any(info.is_required() and name not in values for name, info in model.model_fields.items()):
        return None
    return model(**values)
