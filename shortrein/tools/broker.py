"""The broker: every tool call for a ticket passes here, to be scoped, counted, timed and recorded."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import anyio
from anyio.lowlevel import RunVar
from pydantic import Field

from shortrein.core.attempt import Attempt, Journal, ToolCall, ToolChoice
from shortrein.core.evidence import Evidence, Failed, Found, Nothing, Result
from shortrein.core.turns import BRIEF, turn
from shortrein.core.values import Frozen, digest
from shortrein.routing.encoder import Encoder
from shortrein.telemetry.logs import log_failure
from shortrein.telemetry.spans import span
from shortrein.tools.tool import A, R, Scope, Tool

# How much looking one ticket may do.


class Budget(Frozen):
    """`[budget]` in desk.toml."""

    searches: int = Field(4, ge=0)
    """For one ticket, over all its workers."""
    fetches: int = Field(40, ge=0)
    """Pages and lookups by id, for one ticket."""
    tool_seconds: float = Field(10, gt=0)
    """For one call."""


class OverBudgetError(BaseException):
    """A caller was told to stop, and tried again. Not an `Exception`, so that a retry loop cannot eat it."""


class Allowance:
    """What is left of one ticket's budget. Spending never awaits, so parallel workers cannot overdraw it."""

    def __init__(self, budget: Budget) -> None:
        self._limits = {"searches": budget.searches, "fetches": budget.fetches}
        self._spent: Counter[str] = Counter()
        self._told: set[str] = set()

    def spend(self, caller: str, *, search: bool) -> Failed | None:
        if caller in self._told:
            raise OverBudgetError(caller)
        kind = "searches" if search else "fetches"
        if self._spent[kind] >= self._limits[kind]:
            self._told.add(caller)
            return Failed(
                "budget", f"All {self._limits[kind]} {kind} for this ticket are used. Stop and escalate."
            )
        self._spent[kind] += 1
        return None


# Chooses tools for an open question from their descriptions, with no language model.


MIN_LIKENESS = 0.12
"""Below this cosine, the encoder sees no more in common than between any two sentences."""


@lru_cache(maxsize=1024)
def claim_of(description: str) -> str:
    """What a description says the tool is for. Its "Not for" clauses describe the other tools."""
    return " ".join(description.partition("Not for")[0].split())


@dataclass(frozen=True)
class Selector:
    encoder: Encoder | None

    def rank(self, question: str, descriptions: Sequence[str]) -> list[int]:
        """Positions in `descriptions`, the likeliest first. Tools that do not fit at all are left out."""
        scores = [self._likeness(question, claim_of(description)) for description in descriptions]
        floor = MIN_LIKENESS if self.encoder else 0
        fitting = [position for position, score in enumerate(scores) if score > floor]
        return sorted(fitting, key=lambda position: -scores[position])

    def _likeness(self, question: str, claim: str) -> float:
        if self.encoder:
            return float(self.encoder.encode(question) @ self.encoder.encode(claim))
        asked, offered = _words(question), _words(claim)
        return len(asked & offered) / (len(asked | offered) or 1)


@lru_cache(maxsize=1024)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w{4,}", text.lower()))


class Broker:
    def __init__(
        self,
        tools: Sequence[Tool[Any, Any]],
        selector: Selector,
        budget: Budget,
        attempt: Attempt,
        journal: Journal,
        words: str = "",
    ) -> None:
        self.tools = tools
        self.selector = selector
        self.words = words
        self.answers: list[tuple[Tool[Any, Any], Any, Result[Any]]] = []
        """Each call with its arguments and whole result, for the lab. It is never stored."""
        self._seconds = budget.tool_seconds
        self._allowance = Allowance(budget)
        self._attempt = attempt
        self._journal = journal
        self._known: dict[str, Result[Any]] = {}
        self._asking: defaultdict[str, anyio.Lock] = defaultdict(lambda: anyio.Lock(fast_acquire=True))
        self._cited: set[Evidence] = set()

    async def call(self, caller: str, tool: Tool[A, R], args: A) -> Result[R]:
        """A call that the ticket has made before counts against the budget, and gets the same answer."""
        with span("tool", tool=tool.name, caller=caller):
            result = self._allowance.spend(caller, search=tool.is_search(args)) or await self._once(
                tool, args
            )
        self.answers.append((tool, args, result))
        reason = "" if isinstance(result, Found) else result.reason
        asked = args.model_dump(mode="json")
        self._attempt.calls.append(
            ToolCall(caller=caller, tool=tool.name, args=asked, kind=result.kind, reason=reason)
        )
        return result

    def note_choice(self, caller: str, question: str, since: int) -> None:
        """For the tool audit. `since` is the length that `answers` had when the question was taken up."""
        own = [call for call in self._attempt.calls[since:] if call.caller == caller]
        if useful := [call.tool for call in own if call.kind == "found"]:
            found_by = own[0].tool if own[0].tool in useful else useful[0]
            self._attempt.choices.append(ToolChoice(question=question, chosen=own[0].tool, found_by=found_by))

    async def _once(self, tool: Tool[A, R], args: A) -> Result[R]:
        key = f"{tool.name} {self._attempt.customer} {args.model_dump_json()}"
        async with self._asking[key]:
            if key in self._known:
                return self._known[key]
            result = await self._answer(tool, args)
            if isinstance(result, Found):
                fresh = [it for it in dict.fromkeys(tool.evidence(result.value)) if it not in self._cited]
                self._cited.update(fresh)
                self._attempt.evidence += fresh
            if not isinstance(result, Failed):
                self._known[key] = result
            return result

    async def _answer(self, tool: Tool[A, R], args: A) -> Result[R]:
        scope = Scope(self._attempt.customer, self.words)
        if tool.contract.scope == "customer" and scope.customer is None:
            return Failed("forbidden", "The sender is not a known customer.")
        if not tool.contract.remote:
            return await self._run(tool, args, scope)
        step = f"{tool.name}:{digest([scope.customer, args.model_dump_json()])}"
        match self._journal.recall(step):
            case {"found": value}:
                return Found(tool.result.model_validate(value))
            case {"nothing": str(reason)}:
                return Nothing(reason)
        result = await self._run(tool, args, scope)
        if isinstance(result, Found):
            await self._journal.record(step, {"found": result.value.model_dump(mode="json")})
        elif isinstance(result, Nothing):
            await self._journal.record(step, {"nothing": result.reason})
        return result

    async def _run(self, tool: Tool[A, R], args: A, scope: Scope) -> Result[R]:
        async with (
            _heavy_places() if tool.is_heavy(args) else nullcontext(),
            nullcontext() if tool.contract.remote else turn(BRIEF),
        ):
            return await self._timed(tool, args, scope)

    async def _timed(self, tool: Tool[A, R], args: A, scope: Scope) -> Result[R]:
        with anyio.move_on_after(self._seconds):
            try:
                result = await anyio.to_thread.run_sync(tool.run, args, scope, abandon_on_cancel=True)
            except Exception as error:
                log_failure(f"The tool {tool.name} failed", error)
                return Failed("error", f"{tool.name} raised {type(error).__name__}.")
            if not _is_result(result, tool.result):
                return Failed("malformed", f"{tool.name} did not return a {tool.result.__name__}.")
            return result
        return Failed("timeout", f"{tool.name} did not answer within {self._seconds:g} s.")


_PLACES = RunVar[anyio.Semaphore]("heavy tools")


def _heavy_places() -> anyio.Semaphore:
    """Side by side, a backlog of such calls would all be slow together, and all time out."""
    if (places := _PLACES.get(None)) is None:
        _PLACES.set(places := anyio.Semaphore(max((os.cpu_count() or 1) // 2, 1)))
    return places


def _is_result(result: object, kind: type) -> bool:
    return (
        isinstance(result.value, kind) if isinstance(result, Found) else isinstance(result, Nothing | Failed)
    )
