"""Doing a job: up the cascade until an answer passes its gate. Past the last tier, there is no answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, Self

import anyio

from shortrein.core.evidence import Evidence
from shortrein.core.usage import Advice, ModelCall
from shortrein.models.adviser import Try
from shortrein.models.job import Job, Request, RequestError
from shortrein.models.line import Heard, Line
from shortrein.models.masking import mask_cards
from shortrein.models.parsing import T
from shortrein.models.quiz import Quiz
from shortrein.models.settings import ModelSettings
from shortrein.models.task import Gate, Task
from shortrein.models.tier import Tier
from shortrein.telemetry.logs import log_failure


@dataclass(frozen=True)
class _Judged(Generic[T]):
    result: Literal["passed", "rejected", "unchecked"]
    value: T | None = None
    reason: str = ""

    @property
    def confidence(self) -> float | None:
        reported = getattr(self.value, "confidence", None)
        return reported if isinstance(reported, float) else None


@dataclass(frozen=True)
class Consultant:
    """It keeps no conversation: a request holds what its caller passes, and nothing else."""

    line: Line
    calls: list[ModelCall]
    quiz: Quiz | None = None
    caller: str = "pipeline"
    message: str = ""
    """The ticket's words, for a learned rule alone. No request holds them unless its caller passes them."""

    @property
    def settings(self) -> ModelSettings:
        return self.line.cascade.settings

    def serving(self, caller: str) -> Self:
        return replace(self, caller=caller)

    async def ask(
        self,
        job: Job,
        output: type[T],
        data: Mapping[str, str],
        gate: Gate[T],
        *,
        evidence: Sequence[Evidence] = (),
        options: str = "",
    ) -> T | None:
        """`options` are code's own words, such as a list of tools. A customer's belong in `data`."""
        tiers = self.line.cascade.tiers_for(job)
        task = Task.of(job, output, gate, self.settings, self.quiz, data, evidence, options)
        if isinstance(task, str):
            self._note(job, tiers[0], result="skipped", reason=task)
            return None
        kept = None
        for tier in tiers:
            value, doubted = await self._on_tier(task, tier, advised=tier is not tiers[-1])
            if value is not None and not doubted:
                return value
            kept = value or kept
        return kept

    async def _on_tier(self, task: Task[T], tier: Tier, *, advised: bool) -> tuple[T | None, bool]:
        """The tier's answer, and whether a learned rule wants the next tier's all the same."""
        edge, request = self.line.cascade.edge_from(tier), task.request
        for attempt in range(1, edge.tries + 1):
            if (heard := await self._hear(task.job, tier, request)) is None:
                break
            judged = await self._judge(task, heard)
            call = self._call(
                task.job,
                tier,
                **heard.completion.model_dump(exclude={"text", "ending"}),
                attempt=attempt,
                result=judged.result,
                reason=judged.reason,
                replayed=heard.replayed,
                confidence=judged.confidence,
            )
            advice = await self._advice(call) if advised and judged.result == "passed" else None
            self.calls.append(call.model_copy(update={"advice": advice}))
            if judged.result == "passed":
                return judged.value, bool(advice and advice.escalate)
            if judged.result == "unchecked":
                return (judged.value if edge.on_gate_error == "open" else None), False
            request = task.again(attempt, judged.reason)
        return None, False

    async def _hear(self, job: Job, tier: Tier, request: Request) -> Heard | None:
        def failed(error: RequestError, ms: float) -> None:
            self._note(job, tier, result="failed", reason=str(error), ms=ms)

        heard = await self.line.ask(tier, request, failed)
        if isinstance(heard, str):
            self._note(job, tier, result="skipped", reason=heard)
            return None
        return heard

    async def _judge(self, task: Task[T], heard: Heard) -> _Judged[T]:
        if isinstance(value := task.read(heard.completion), str):
            return _Judged("rejected", reason=value)
        seconds = self.settings.limits.gate_seconds
        with anyio.move_on_after(seconds):
            try:
                objection = await anyio.to_thread.run_sync(task.gate, value, abandon_on_cancel=True)
            except Exception as error:
                log_failure(f"The gate of the {task.job.name} job failed", error)
                return _Judged("unchecked", value, f"the gate raised {type(error).__name__}")
            return _Judged("passed", value) if objection is None else _Judged("rejected", value, objection)
        return _Judged("unchecked", value, f"the gate did not finish within {seconds:g} s")

    async def _advice(self, call: ModelCall) -> Advice | None:
        if (adviser := self.line.cascade.adviser) is None:
            return None
        seen = Try(text=mask_cards(self.message), **call.model_dump(include=set(Try.model_fields)))
        return await adviser.advise(seen, self.line.meter.database)

    def _note(self, job: Job, tier: Tier, **details: Any) -> None:
        self.calls.append(self._call(job, tier, **details))

    def _call(self, job: Job, tier: Tier, **details: Any) -> ModelCall:
        asked = {"job": job.name, "prompt_version": job.version, "tier": tier.name, "model": tier.model}
        return ModelCall(caller=self.caller, **asked, **details)
