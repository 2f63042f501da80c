"""Upkeep for a desk that runs without Prefect's schedule."""

import anyio

from shortrein.runtime.service import Service
from shortrein.runtime.upkeep import upkeep
from shortrein.telemetry.logs import log_failure

_FIRST_SECONDS = 30
_EVERY_SECONDS = 900


async def keep_up(service: Service) -> None:
    """Runs until cancelled."""
    await anyio.sleep(_FIRST_SECONDS)
    while True:
        try:
            await upkeep(service)
        except Exception as error:
            log_failure("Upkeep failed, and will be tried again", error)
        await anyio.sleep(_EVERY_SECONDS)
