"""Refuses a request that is too large or too deeply nested, without reading or parsing all of it."""

import re
from itertools import accumulate

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shortrein.telemetry.metrics import refusals

MAX_BODY_BYTES = 1024 * 1024
MAX_JSON_DEPTH = 32

_ALL_BUT_BRACKETS = re.compile(rb'"(?:[^"\\]|\\.)*+"?|[^"\[\]{}]+', re.DOTALL)


def nests_too_deep(json: bytes) -> bool:
    if json.count(b"[") + json.count(b"{") <= MAX_JSON_DEPTH:
        return False
    moves = (1 if bracket in b"[{" else -1 for bracket in _ALL_BUT_BRACKETS.sub(b"", json))
    return any(depth > MAX_JSON_DEPTH for depth in accumulate(moves))


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, body = Headers(scope=scope), bytearray()

        async def checked() -> Message:
            declared = headers.get("content-length", "")
            _check_size(int(declared) if declared.isdecimal() else 0)
            message = await receive()
            body.extend(message.get("body", b""))
            _check_size(len(body))
            if not message.get("more_body") and "json" in headers.get("content-type", "json").lower():
                _check_depth(bytes(body))
            return message

        return await self._app(scope, checked, send)


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        refusals.labels("size").inc()
        raise HTTPException(413, "The request is over 1 MiB. Send less at a time.")


def _check_depth(body: bytes) -> None:
    if nests_too_deep(body):
        refusals.labels("depth").inc()
        raise HTTPException(422, f"The JSON is nested more than {MAX_JSON_DEPTH} deep. Flatten it.")
