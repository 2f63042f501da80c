"""`[limits]`: quick, clear refusals, made before a request costs anything."""

import math
import time
from collections import OrderedDict

from fastapi import FastAPI
from pydantic import Field
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from shortrein.core.errors import UnavailableError
from shortrein.core.frozen import Frozen
from shortrein.core.hashing import digest_bytes
from shortrein.runtime.service import Service
from shortrein.store import backlog
from shortrein.telemetry.metrics import refusals
from shortrein.web.bodies import BodyLimit
from shortrein.web.problems import problem

_REMEMBERED_KEYS = 10_000
_RECOUNT_SECONDS = 1


class LimitSettings(Frozen):
    requests_per_minute: int = Field(60_000, ge=1)
    """For each API key, in each `serve` process."""
    backlog: int = Field(100_000, ge=1)
    """With this many tickets queued, new ones are refused."""


class Buckets:
    """A token bucket for each key, which holds a minute's requests."""

    def __init__(self, per_minute: int) -> None:
        self._size, self._per_second = per_minute, per_minute / 60
        self._levels: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def take(self, key: str, now: float) -> float:
        """Zero if the request may go ahead; otherwise the seconds until one may."""
        tokens, then = self._levels.pop(key, (self._size, now))
        tokens = min(self._size, tokens + (now - then) * self._per_second)
        self._levels[key] = (tokens - 1 if tokens >= 1 else tokens, now)
        if len(self._levels) > _REMEMBERED_KEYS:
            self._levels.popitem(last=False)
        return max(0, (1 - tokens) / self._per_second)


class Admission:
    def __init__(self, app: ASGIApp, service: Service, settings: LimitSettings) -> None:
        self._app, self._database, self._settings = app, service.database, settings
        self._buckets = Buckets(settings.requests_per_minute)
        self._queued, self._counted_at = 0, -math.inf

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http" and scope["path"].startswith("/v1/"):
            refusal = self._too_fast(scope) or await self._too_full(scope)
        await (refusal or self._app)(scope, receive, send)

    def _too_fast(self, scope: Scope) -> Response | None:
        _, _, key = Headers(scope=scope).get("authorization", "").partition(" ")
        if not key or not (wait := self._buckets.take(digest_bytes(key.strip().encode()), time.monotonic())):
            return None
        refusals.labels("rate").inc()
        detail = f"This key may make {self._settings.requests_per_minute} requests a minute. Slow down."
        return problem(429, detail, "rate_limited", {"Retry-After": str(math.ceil(wait))})

    async def _too_full(self, scope: Scope) -> Response | None:
        if scope["method"] != "POST" or not scope["path"].startswith("/v1/tickets"):
            return None
        limit = self._settings.backlog
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            self._counted_at = time.monotonic()
            try:
                self._queued = await self._database.read(backlog.depth, limit)
            except UnavailableError:
                return None  # the route will say so itself
        if self._queued < limit:
            return None
        refusals.labels("backlog").inc()
        detail = f"{limit} tickets are already waiting. This one was not accepted; send it again later."
        return problem(503, detail, "backlog_full", {"Retry-After": "30"})


def install(app: FastAPI, service: Service) -> None:
    app.add_middleware(BodyLimit)
    app.add_middleware(Admission, service, service.loaded.config.section("limits", LimitSettings))
