"""One pass over one ticket: what the steps share, and how each is run."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from shortrein.core.attempt import Attempt, StepTime
from shortrein.core.classification import UNKNOWN
from shortrein.core.journal import Journal
from shortrein.core.ticket import Ticket
from shortrein.desk.loader import LoadedDesk
from shortrein.files.quoting import new_text
from shortrein.models.consultant import Consultant
from shortrein.models.line import Line
from shortrein.models.meter import Meter
from shortrein.telemetry.spans import span
from shortrein.tools.broker import Broker

P = ParamSpec("P")
T = TypeVar("T")

StepRunner = Callable[[str, Callable[[], Awaitable[Any]]], Awaitable[Any]]
"""Runs a named step. The `ticket` flow supplies one that makes each step a Prefect task."""


class Work:
    def __init__(
        self,
        loaded: LoadedDesk,
        ticket: Ticket,
        journal: Journal,
        runner: StepRunner | None = None,
        *,
        meter: Meter | None = None,
    ) -> None:
        """Without a `meter` to pay through, no language model is asked."""
        self.loaded = loaded
        self.desk = loaded.desk
        self.ticket = ticket
        self.text = new_text(ticket.body)
        self.journal = journal
        self.attempt = Attempt()
        self.broker = Broker(self.desk.tools, loaded.selector, loaded.budget, self.attempt, journal)
        self.models: Consultant | None = None
        if loaded.models and meter:
            line = Line(loaded.models, meter, journal, ticket.id)
            self.models = Consultant(line, self.attempt.model_calls, self.desk.quiz, message=self.message)
        self.selector_ms = 0.0
        self._runner = runner

    @property
    def consultant(self) -> Consultant:
        """For steps that run only where there are models."""
        assert self.models is not None
        return self.models

    @property
    def message(self) -> str:
        """The subject and the new text."""
        return f"{self.ticket.subject}\n{self.text}"

    @property
    def category(self) -> str:
        return self.attempt.classification.category if self.attempt.classification else UNKNOWN

    async def step(
        self, step: Callable[Concatenate["Work", P], Awaitable[T]], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        name, run, started = step.__name__, partial(step, self, *args, **kwargs), time.perf_counter()
        try:
            with span(name):
                return await (self._runner(name, run) if self._runner else run())
        finally:
            self.attempt.steps.append(
                StepTime(name=name, ms=round((time.perf_counter() - started) * 1000, 2))
            )
