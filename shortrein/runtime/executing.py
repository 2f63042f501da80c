"""One action's trip to the executor. An action is done only when the receiver's own record says so."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import anyio
from tenacity import AsyncRetrying, retry_if_result, stop_after_attempt, wait_exponential

from shortrein.core.action import ActionData, Executor, Refused
from shortrein.core.evidence import Evidence
from shortrein.core.result import Failed, Found, Result
from shortrein.store.actions import Approved, State
from shortrein.telemetry.logs import log_failure

T = TypeVar("T")

TRIES = 3
CHECK_BY_HAND = "Check the order system before doing it by hand."


class Ending(NamedTuple):
    state: State
    note: str
    receipt: Evidence | None = None


@dataclass
class Execution:
    executor: Executor
    action: Approved
    customer: str
    seconds: float
    in_doubt: bool = False
    """Whether an earlier send may have taken effect."""

    async def run(self) -> Ending:
        self.in_doubt = self.action.state == "sent"
        retrying = AsyncRetrying(
            retry=retry_if_result(lambda ending: ending.state == "uncertain"),
            stop=stop_after_attempt(TRIES),
            wait=wait_exponential(multiplier=0.25),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
            sleep=anyio.sleep,
        )
        return await retrying(self._try)

    async def read_back(self) -> Result[Evidence]:
        return await self._ask(self.executor.read_back)

    async def _try(self) -> Ending:
        # Only a receiver that enforces the key is ever sent an action a second time.
        if not self.in_doubt or self.executor.idempotent:
            sent = await self._ask(self.executor.execute)
            if isinstance(sent, Refused) and not self.in_doubt:
                return Ending("refused", f"Not done: {sent.reason}")
            self.in_doubt = True
        found = await self.read_back()
        if isinstance(found, Found):
            return Ending("done", "Done.", found.value)
        return Ending("uncertain", f"It is not known whether this was done. {found.reason} {CHECK_BY_HAND}")

    async def _ask(self, method: Callable[[ActionData, str, str], T]) -> T | Failed:
        arguments = (self.action.proposal.action, self.customer, self.action.key)
        with anyio.move_on_after(self.seconds):
            try:
                return await anyio.to_thread.run_sync(method, *arguments, abandon_on_cancel=True)
            except Exception as error:
                log_failure(f"Action {self.action.key} failed", error)
                return Failed("error", f"The executor raised {type(error).__name__}.")
        return Failed("timeout", "The order system did not answer.")
