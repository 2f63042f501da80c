"""The bounded plan."""

from typing import Self

from pydantic import Field, JsonValue, model_validator

from shortrein.core.frozen import Frozen

MAX_SUBTASKS = 4


class Subtask(Frozen):
    worker: str
    args: dict[str, JsonValue]


class Plan(Frozen):
    """At most four subtasks, each for a different worker. They run once, side by side."""

    subtasks: tuple[Subtask, ...] = Field(max_length=MAX_SUBTASKS)

    @model_validator(mode="after")
    def _each_worker_once(self) -> Self:
        if len({subtask.worker for subtask in self.subtasks}) < len(self.subtasks):
            raise ValueError("a worker may appear only once in a plan")
        return self
