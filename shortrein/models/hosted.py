"""A model behind an HTTP API."""

import os
import threading
from dataclasses import dataclass

import anyio

from shortrein.models.job import Completion, Request, RequestError
from shortrein.models.settings import KEY_VARIABLES, TierSettings

_IMPORTING = threading.Lock()
"""Packages with circular imports can fail when two threads import them at once."""


@dataclass
class Hosted:
    name: str
    settings: TierSettings
    _warm: bool = False

    async def complete(self, request: Request, *, native: bool) -> Completion:
        key = self._key()
        if not self._warm:
            await anyio.to_thread.run_sync(self._warm_up)
        from shortrein.models import providers

        with anyio.move_on_after(self.settings.timeout_seconds):
            return await providers.complete(self.settings, key, request, native=native)
        raise RequestError(
            "timeout", f"The server did not answer within {self.settings.timeout_seconds:g} s."
        )

    def _warm_up(self) -> None:
        """The SDKs take seconds to import: on the event loop, that would let leases lapse."""
        with _IMPORTING:
            from shortrein.models import providers

            providers.warm_up(self.settings)
        self._warm = True

    def _key(self) -> str:
        """A provider's own key variable is never sent to another server."""
        if self.settings.api_key:
            return self.settings.api_key.get_secret_value()
        if self.settings.base_url:
            return "none"
        usual = KEY_VARIABLES[self.settings.provider]
        if key := os.environ.get(usual):
            return key
        own = f"SHORTREIN_MODELS__{self.name.upper()}__API_KEY"
        raise RequestError("setup", f"There is no API key. Set {usual} or {own}.")
