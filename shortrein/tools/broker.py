"""The broker: every tool call for a ticket passes here, to be scoped, counted, timed and recorded."""

from collections.abc import Sequence
from typing import Any

import anyio

from shortrein.core.attempt import Attempt, ToolCall
from shortrein.core.hashing import digest
from shortrein.core.journal import Journal
from shortrein.core.result import Failed, Found, Nothing, Result
from shortrein.telemetry.logs import log_failure
from shortrein.telemetry.spans import span
from shortrein.tools.budget import Allowance, Budget
from shortrein.tools.selector import Selector
from shortrein.tools.tool import A, R, Scope, Tool


class Broker:
    def __init__(
        self,
        tools: Sequence[Tool[Any, Any]],
        selector: Selector,
        budget: Budget,
        attempt: Attempt,
        journal: Journal,
    ) -> None:
        self.tools = tools
        self.selector = selector
        self.answers: list[tuple[Tool[Any, Any], Any, Result[Any]]] = []
        """Each call with its arguments and whole result, for the lab. It is never stored."""
        self._seconds = budget.tool_seconds
        self._allowance = Allowance(budget)
        self._attempt = attempt
        self._journal = journal

    async def call(self, caller: str, tool: Tool[A, R], args: A) -> Result[R]:
        with span("tool", tool=tool.name, caller=caller):
            result = self._allowance.spend(caller, search=tool.is_search(args)) or await self._answer(
                tool, args
            )
        self.answers.append((tool, args, result))
        reason = "" if isinstance(result, Found) else result.reason
        asked = args.model_dump(mode="json")
        self._attempt.calls.append(
            ToolCall(caller=caller, tool=tool.name, args=asked, kind=result.kind, reason=reason)
        )
        if isinstance(result, Found):
            known = set(self._attempt.evidence)
            self._attempt.evidence += [
                item for item in dict.fromkeys(tool.evidence(result.value)) if item not in known
            ]
        return result

    async def _answer(self, tool: Tool[A, R], args: A) -> Result[R]:
        scope = Scope(self._attempt.customer)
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


def _is_result(result: object, kind: type) -> bool:
    return (
        isinstance(result.value, kind) if isinstance(result, Found) else isinstance(result, Nothing | Failed)
    )
