"""A language model that says what a test tells it to."""

import json
from collections import deque
from collections.abc import Callable
from types import TracebackType
from typing import Any, Self

from shortrein.models.cascade import Cascade
from shortrein.models.job import Completion, Request
from shortrein.models.prices import free
from shortrein.models.settings import ModelSettings
from shortrein.models.tier import Tier

Said = dict[str, Any] | str | Callable[[Request], dict[str, Any] | str]


class ScriptedModel:
    """Gives each job its answers in order. Leaving its `with` block fails on an extra or a missing call.

    An answer is a JSON object, raw text, or a function of the request that returns either.
    """

    def __init__(self, **answers: list[Said]) -> None:
        self.requests: list[Request] = []
        self._answers = {job: deque(said) for job, said in answers.items()}
        self._extra: list[str] = []

    async def complete(self, request: Request, *, native: bool) -> Completion:
        self.requests.append(request)
        if not self._answers.get(request.job):
            self._extra.append(request.job)
            return Completion(text="", ending="refused")
        said = self._answers[request.job].popleft()
        said = said(request) if callable(said) else said
        return Completion(text=said if isinstance(said, str) else json.dumps(said))

    def cascade(self, settings: ModelSettings | None = None) -> Cascade:
        """This model as the only tier. A script is not asked the control sentences."""
        settings = (settings or ModelSettings()).model_copy(update={"controls": 0})
        return Cascade((Tier("scripted", "scripted:model", self, free),), settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        if self._extra:
            raise AssertionError(f"The script has no answer for these calls: {', '.join(self._extra)}.")
        if kind is None and (unused := [job for job, said in self._answers.items() if said]):
            raise AssertionError(f"These scripted calls were never made: {', '.join(unused)}.")
