"""Errors as pages."""

from http import HTTPStatus
from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from shortrein.core.errors import ShortreinError, UnavailableError
from shortrein.core.validation import explain
from shortrein.web.console.rendering import render
from shortrein.web.console.visit import SignInError, Visit, go
from shortrein.web.problems import status_of


def install(console: FastAPI) -> None:
    @console.exception_handler(SignInError)
    async def signed_out(request: Request, _: SignInError) -> Response:
        back = f"{request.url.path}?{request.url.query}".rstrip("?")
        return go(f"/sign-in?{urlencode({'next': back})}" if request.method == "GET" else "/sign-in")

    @console.exception_handler(ShortreinError)
    async def ours(request: Request, error: ShortreinError) -> Response:
        return await _page(
            request, status_of(error), str(error), framed=not isinstance(error, UnavailableError)
        )

    @console.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        return await _page(request, 422, f"{explain(error.errors())}.")

    @console.exception_handler(HTTPException)
    async def plain(request: Request, error: HTTPException) -> Response:
        detail = "There is no such page." if error.status_code == 404 else error.detail
        return await _page(request, error.status_code, detail)


async def _page(request: Request, status: int, detail: str, *, framed: bool = True) -> Response:
    values = {"title": HTTPStatus(status).phrase, "detail": detail}
    visit: Visit | None = getattr(request.state, "visit", None)
    if visit and framed:
        return await visit.page("error.html", status, frame="frame.html", **values)
    return render("error.html", status, frame="bare.html", **values)
