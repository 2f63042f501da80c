"""A signed-in person's request: their session, the check on their forms, and the frame of each page."""

import hmac
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection

from shortrein.core.errors import ForbiddenError, InputError
from shortrein.core.hashing import digest
from shortrein.core.text import storable
from shortrein.core.validation import explain
from shortrein.runtime.service import Service
from shortrein.store import outbox, sessions, statistics, switches
from shortrein.store.keys import Caller
from shortrein.web.auth import TheService, only_admin
from shortrein.web.console.rendering import render

M = TypeVar("M", bound=BaseModel)

ROOT = "/console"
SESSION_COOKIE = "shortrein_session"


class SignInError(Exception):
    """The request has no live session."""


@dataclass(frozen=True)
class Visit:
    request: Request
    service: Service
    caller: Caller
    token: str
    form: dict[str, str]

    async def page(self, template: str, status: int = 200, **values: object) -> Response:
        frame = await self.service.database.read(_frame)
        defaults = {"problem": None, "notice": None, "desk": self.service.loaded.desk}
        mine = {"me": self.caller, "csrf": csrf_token(self.token), "path": self.request.url.path}
        return render(template, status, **{**defaults, **frame, **mine, **values})


def go(path: str) -> Response:
    return RedirectResponse(f"{ROOT}{path}", 303)


def csrf_token(secret: str) -> str:
    return digest(["csrf", secret])


async def checked_form(request: Request, secret: str) -> dict[str, str]:
    """The posted fields, if they came from a page that we gave to the holder of `secret`."""
    fields = (await request.form(max_files=0)).items()
    form = {name: str(storable(value)).replace("\r\n", "\n") for name, value in fields}
    if not secret or not hmac.compare_digest(form.pop("csrf", "").encode(), csrf_token(secret).encode()):
        raise ForbiddenError("This form has expired, or did not come from the console. Reload and try again.")
    return form


def parsed(model: type[M], fields: dict[str, Any]) -> M:
    """A field that was left empty counts as not given."""
    try:
        return model.model_validate({name: value for name, value in fields.items() if value != ""})
    except ValidationError as error:
        raise InputError(f"{explain(error.errors())}.") from None


def _frame(connection: Connection) -> dict[str, object]:
    reviews, spot_checks = statistics.waiting(connection)
    failing = len(outbox.failing(connection, 99))
    return {
        "paused_by": switches.turned_on(connection).get(switches.PAUSE),
        "counts": {"reviews": reviews, "spot_checks": spot_checks, "deliveries": failing},
    }


async def _visit(request: Request, service: TheService) -> Visit:
    token = request.cookies.get(SESSION_COOKIE, "")
    caller = await service.database.read(sessions.holder, token) if token else None
    if caller is None:
        raise SignInError
    form = await checked_form(request, token) if request.method == "POST" else {}
    request.state.visit = visit = Visit(request, service, caller, token, form)
    return visit


SignedIn = Annotated[Visit, Depends(_visit)]


async def _admin(visit: SignedIn) -> Visit:
    await only_admin(visit.caller)
    return visit


AdminVisit = Annotated[Visit, Depends(_admin)]
