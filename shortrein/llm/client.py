"""Doing a job: up the cascade until an answer passes its gate."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, Self, TypeVar

import anyio
from pydantic import BaseModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from shortrein.core.attempt import ModelCall, NoJournal
from shortrein.core.errors import UnavailableError
from shortrein.core.evidence import Evidence
from shortrein.core.values import explain, storable
from shortrein.llm.context import DATA_NOTICE, block, mask_cards, render, tokens_in
from shortrein.llm.jobs import CHOOSE, Completion, Job, Request, RequestError, one_of, shape
from shortrein.llm.session import CostLimiter, ModelSession
from shortrein.llm.settings import ModelSettings
from shortrein.llm.tiers import Cascade, Tier, Try
from shortrein.telemetry.logs import log_failure

T = TypeVar("T", bound=BaseModel)
Gate = Callable[[T], str | None]
"""A deterministic check of an answer: why it may not be used, or None. It runs on a thread."""

_THINKING = re.compile(r"^\s*<think>.*?</think>", re.S)


@dataclass(frozen=True)
class ModelClient:
    """It keeps no conversation: a request holds what its caller passes, and nothing else."""

    session: ModelSession
    calls: list[ModelCall]
    labels: str = ""
    """What the desk's labels mean, for the jobs that are shown them."""
    caller: str = "pipeline"
    message: Callable[[], str] = str
    """The ticket's words, for a learned rule alone. No request holds them unless its caller passes them."""

    @property
    def settings(self) -> ModelSettings:
        return self.session.cascade.settings

    @property
    def has_qualified(self) -> bool:
        return any(map(self.session.cascade.trusts, self.session.cascade.names))

    def can_do(self, job: Job) -> bool:
        return bool(self.session.cascade.tiers_for(job))

    def is_trusted(self, *jobs: str) -> bool:
        """Whether every answer that was used for these jobs, on this ticket, came from a qualified tier."""
        used = [call for call in self.calls if call.job in jobs and call.result in ("passed", "unchecked")]
        return all(self.session.cascade.trusts(call.tier) for call in used)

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
        if not (tiers := self.session.cascade.tiers_for(job)):
            return None
        parts = [" ".join(job.prompt.split()), options, self.labels * job.quizzed, DATA_NOTICE]
        if isinstance(request := self._request(job, output, parts, data, evidence), str):
            self._note(job, tiers[0], result="skipped", reason=request)
            return None
        kept = None
        for tier in tiers:
            value, doubted = await self._on_tier(
                job, request, output, gate, tier, advised=tier is not tiers[-1]
            )
            if value is not None and not doubted:
                return value
            kept = value or kept
        return kept

    def _request(
        self,
        job: Job,
        output: type[T],
        parts: Sequence[str],
        data: Mapping[str, str],
        evidence: Sequence[Evidence],
    ) -> Request | str:
        """The request, or why it does not fit the window."""
        window, schema = self.settings.context, _schema_of(output)
        if (shown := render(window, data, evidence)) is None:
            return "The text is longer than models.context.evidence allows."
        told = mask_cards("\n\n".join(filter(None, parts)))
        if tokens_in(told + json.dumps(schema)) > window.instructions:
            return "The instructions are longer than models.context.instructions allows."
        return Request(
            job=job.name, instructions=told, data=shown, output_schema=schema, max_tokens=window.output
        )

    async def _on_tier(
        self, job: Job, first: Request, output: type[T], gate: Gate[T], tier: Tier, *, advised: bool
    ) -> tuple[T | None, bool]:
        """The tier's answer, and whether a learned rule wants the next tier's all the same."""

        def failed(error: RequestError, ms: float) -> None:
            self._note(job, tier, result="failed", reason=str(error), ms=ms)

        edge, request = self.session.cascade.edge_from(tier), first
        for attempt in range(1, edge.tries + 1):
            try:
                completion, replayed = await self.session.ask(tier, request, failed)
            except (RequestError, UnavailableError) as error:
                self._note(job, tier, result="skipped", reason=str(error))
                break
            result, value, reason = await self._judge(job, _parse(completion, output), gate)
            call = self._note(
                job,
                tier,
                **completion.model_dump(exclude={"text", "ending"}),
                attempt=attempt,
                result=result,
                reason=reason,
                replayed=replayed,
                confidence=sure if isinstance(sure := getattr(value, "confidence", None), float) else None,
            )
            if result != "rejected" or attempt == edge.tries:
                self.session.cascade.count(tier, result)
            if result == "passed":
                return value, advised and await self._is_doubted(call)
            if result == "unchecked":
                return (value if edge.on_gate_error == "open" else None), False
            objection = block("data", f"Answer {attempt} was rejected: {reason}.", id="feedback")
            request = first.model_copy(update={"data": f"{first.data}\n{objection}"})
        return None, False

    async def _judge(
        self, job: Job, value: T | str, gate: Gate[T]
    ) -> tuple[Literal["passed", "rejected", "unchecked"], T | None, str]:
        if isinstance(value, str):
            return "rejected", None, value
        seconds = self.settings.limits.gate_seconds
        with anyio.move_on_after(seconds):
            try:
                objection = await anyio.to_thread.run_sync(gate, value, abandon_on_cancel=True)
            except Exception as error:
                log_failure(f"The gate of the {job.name} job failed", error)
                return "unchecked", value, f"the gate raised {type(error).__name__}"
            return ("passed", value, "") if objection is None else ("rejected", value, objection)
        return "unchecked", value, f"the gate did not finish within {seconds:g} s"

    async def _is_doubted(self, call: ModelCall) -> bool:
        if (adviser := self.session.cascade.adviser) is None:
            return False
        seen = Try(text=mask_cards(self.message()), **call.model_dump(include=set(Try.model_fields)))
        advice = await adviser.advise(seen, self.session.limiter.database)
        self.calls[self.calls.index(call)] = call.model_copy(update={"advice": advice})
        return bool(advice and advice.escalate)

    def _note(self, job: Job, tier: Tier, **details: Any) -> ModelCall:
        asked = {"job": job.name, "prompt_version": job.version, "tier": tier.name, "model": tier.model}
        self.calls.append(call := ModelCall(caller=self.caller, **asked, **details))
        return call


def _parse(completion: Completion, output: type[T]) -> T | str:
    """The value, or why there is none. It may stand in a code fence or among prose, and is never repaired."""
    if completion.ending != "complete":
        return "the model refused" if completion.ending == "refused" else "the answer was cut off"
    text = _THINKING.sub("", completion.text)
    try:
        written = storable(json.loads(text[text.index("{") : text.rindex("}") + 1]))
    except (ValueError, RecursionError):
        return "the answer is not one JSON object"
    try:
        return output.model_validate(written)
    except ValidationError as error:
        return f"the answer does not fit its schema: {explain(error.errors()[:3])[:300]}"


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


@lru_cache(maxsize=32)
def _schema_of(output: type[BaseModel]) -> dict[str, Any]:
    return output.model_json_schema(schema_generator=_Untitled)


# A language model's choice among tool descriptions, apart from any ticket.


_NONE = "none"


def listed(described: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"- {name}: {' '.join(description.split())}" for name, description in described)


async def choose_tool(cascade: Cascade, question: str, tools: Sequence[tuple[str, str]]) -> str | None:
    """The name of one of these (name, description) pairs; None if the model chose none of them."""
    client = ModelClient(ModelSession(cascade, CostLimiter(None), NoJournal(), ticket_id=""), calls=[])
    output = shape("Choice", tool=one_of([*(name for name, _ in tools), _NONE]))
    choice = await client.ask(CHOOSE, output, {"request": question}, lambda _: None, options=listed(tools))
    if all(call.result in ("failed", "skipped") for call in client.calls):
        raise UnavailableError(f"The model did not answer. {client.calls[-1].reason}")
    return choice.tool if choice and choice.tool != _NONE else None
