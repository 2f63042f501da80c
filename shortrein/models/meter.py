"""Every request to a model is paid for here: reserved against the caps first, settled afterwards."""

import time
from dataclasses import dataclass

from shortrein.models.context import tokens_in
from shortrein.models.job import Completion, Request, RequestError
from shortrein.models.settings import Limits
from shortrein.models.tier import Tier
from shortrein.store import spending
from shortrein.store.database import Database

_FRAMING_TOKENS = 500
"""What a provider may add to a prompt."""


class CapError(Exception):
    """A request was not sent, as it could have broken a cap."""


@dataclass(frozen=True)
class Meter:
    database: Database | None
    """Without one, spending is neither capped nor stored."""

    async def send(
        self, tier: Tier, request: Request, limits: Limits, ticket_id: str, *, native: bool
    ) -> Completion:
        held = await self._reserve(tier, request, limits, ticket_id)
        started = time.perf_counter()
        try:
            completion = await tier.transport.complete(request, native=native)
        except RequestError as error:
            if error.trouble != "timeout":  # the provider may charge for an answer that we gave up on
                await self._settle(held, Completion(text="", ms=ms_since(started)))
            raise
        inputs = completion.input_tokens or tokens_in(request.instructions + request.data)
        outputs = completion.output_tokens or tokens_in(completion.text)
        used = {"input_tokens": inputs, "output_tokens": outputs, "cost": tier.price(inputs, outputs)}
        completion = completion.model_copy(update={**used, "ms": ms_since(started)})
        await self._settle(held, completion)
        return completion

    async def _reserve(
        self, tier: Tier, request: Request, limits: Limits, ticket_id: str
    ) -> spending.Reservation | None:
        if self.database is None:
            return None
        most_inputs = len(request.model_dump_json().encode()) + _FRAMING_TOKENS  # a token is a byte or more
        held = await self.database.write(
            spending.reserve,
            spending.Caps(limits.ticket_dollars, limits.day_dollars),
            tier.price(most_inputs, request.max_tokens),
            ticket_id=ticket_id,
            job=request.job,
            tier=tier.name,
            model=tier.model,
        )
        if isinstance(held, str):
            raise CapError(held)
        return held

    async def _settle(self, held: spending.Reservation | None, used: Completion) -> None:
        if self.database and held:
            await self.database.write(
                spending.settle, held, used.cost, used.ms, used.input_tokens, used.output_tokens
            )


def ms_since(started: float) -> float:
    return round((time.perf_counter() - started) * 1000, 1)
