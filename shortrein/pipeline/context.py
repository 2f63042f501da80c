"""One pass over one ticket: what the steps share, how each is run, and when a costly stage opens."""

import time
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from typing import Any, Concatenate, Generic, ParamSpec, Self

from typing_extensions import TypeVar

from shortrein.core.attempt import UNKNOWN, Attempt, Journal, Stages, StepTime
from shortrein.core.ticket import Ticket
from shortrein.desk.definition import Desk
from shortrein.desk.loader import LoadedDesk
from shortrein.files.quoting import new_text
from shortrein.llm.client import ModelClient
from shortrein.llm.session import CostLimiter, ModelSession
from shortrein.telemetry.spans import span
from shortrein.tools.broker import Broker

# One pass over one ticket: what the steps share, and how each is run.


P = ParamSpec("P")
T = TypeVar("T")
Brief = TypeVar("Brief", default=Any)
"""The desk's own type for what a customer wants. The steps pass it on, and never look inside."""

StepRunner = Callable[[str, Callable[[], Awaitable[Any]]], Awaitable[Any]]
"""Runs a named step. The `ticket` flow supplies one that makes each step a Prefect task."""


def _conversation(ticket: Ticket) -> str:
    """With the records that it was taken to be about, which no message may have named."""
    said = [text for turn in ticket.history for text in (turn.subject, turn.text)]
    read = [it for turn in ticket.history if turn.reading for it in turn.reading.requests]
    meant = [str(value) for it in read for value in (*it.slots.values(), *it.missing.values())]
    return "\n".join([*said, *meant, ticket.subject, ticket.body])


class RunContext(Generic[Brief]):
    def __init__(
        self,
        loaded: LoadedDesk,
        ticket: Ticket,
        journal: Journal,
        runner: StepRunner | None = None,
        *,
        limiter: CostLimiter | None = None,
    ) -> None:
        """Without a `limiter` to pay through, no language model is asked."""
        self.loaded = loaded
        self.desk: Desk[Brief] = loaded.desk
        self.ticket = ticket
        self.journal = journal
        self.attempt = Attempt()
        words = _conversation(ticket)
        self.broker = Broker(self.desk.tools, loaded.selector, loaded.budget, self.attempt, journal, words)
        self.models: ModelClient | None = None
        if loaded.models and limiter:
            session = ModelSession(loaded.models, limiter, journal, ticket.id)
            calls = self.attempt.model_calls
            self.models = ModelClient(session, calls, self.desk.legend, message=lambda: self.message)
        self.selector_ms = 0.0
        self._runner = runner

    @property
    def client(self) -> ModelClient:
        """For steps that run only where there are models."""
        assert self.models is not None
        return self.models

    @cached_property
    def text(self) -> str:
        """What the customer has just written. `classify` is the first to ask, and does so on a thread."""
        return new_text(self.ticket.body)

    @property
    def message(self) -> str:
        """The subject and the new text."""
        return f"{self.ticket.subject}\n{self.text}"

    @property
    def category(self) -> str:
        return self.attempt.classification.category if self.attempt.classification else UNKNOWN

    def run(self, name: str, part: Callable[[], Awaitable[T]]) -> Awaitable[T]:
        """A step, or a part of one that a `ticket` run shows as a task of its own."""
        return self._runner(name, part) if self._runner else part()

    async def step(
        self, step: Callable[Concatenate[Self, P], Awaitable[T]], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        name, run, started = step.__name__, partial(step, self, *args, **kwargs), time.perf_counter()
        try:
            with span(name):
                return await self.run(name, run)
        finally:
            self.attempt.steps.append(
                StepTime(name=name, ms=round((time.perf_counter() - started) * 1000, 2))
            )


# Stage selection: a costly stage opens only if its result could change the outcome.


LOCAL = ("rules", "classifier", "tools")


def opens(work: RunContext, could_matter: Callable[[], bool]) -> bool:
    """On the static route nothing is weighed: whatever the local way leaves open goes to a model."""
    if work.client.settings.route == "static":
        return True
    started = time.perf_counter()
    worth_it = could_matter()
    work.selector_ms += (time.perf_counter() - started) * 1000
    return worth_it


def stages_of(work: RunContext) -> Stages:
    """Whatever was not opened by the time the ticket was settled counts as cancelled."""
    attempt, routed = work.attempt, work.attempt.classification
    ran = {call.job for call in attempt.model_calls if call.result != "skipped"} | {"rules"}
    if routed and routed.layer != "rule":
        ran.add("classifier")
    if attempt.calls:
        ran.add("tools")
    ladder = [*LOCAL, *(job.name for job in work.desk.jobs)] if work.models else LOCAL
    return Stages(
        opened=tuple(stage for stage in ladder if stage in ran),
        cancelled=tuple(stage for stage in ladder if stage not in ran),
        selector_ms=round(work.selector_ms, 3),
    )
