"""Deliveries that keep failing, and mail as it arrived."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Path, Response
from sqlalchemy import Connection

from shortrein.core.text import Text
from shortrein.store import audit, originals, outbox
from shortrein.store.outbox import Delivery
from shortrein.web.auth import Reviewer, TheService

router = APIRouter(tags=["deliveries"])

_BYTES = "application/octet-stream"
_DOWNLOAD: dict[int | str, dict[str, object]] = {200: {"content": {_BYTES: {}}}}


@router.get("/deliveries")
async def list_failing(_: Reviewer, service: TheService) -> list[Delivery]:
    """The latest hundred that were given up, or have failed three times."""
    return await service.database.read(outbox.failing)


@router.post("/deliveries/{key}/retry", status_code=204)
async def retry_delivery(key: Text, caller: Reviewer, service: TheService) -> None:
    await service.database.write(_retry, key, caller.name)
    service.progress.ring()


@router.get("/tickets/{id}/original", response_class=Response, responses=_DOWNLOAD)
async def get_original(id: Text, _: Reviewer, service: TheService) -> Response:
    return _download(await service.database.read(originals.raw, id), f"{id}.eml")


@router.get("/tickets/{id}/attachments/{number}", response_class=Response, responses=_DOWNLOAD)
async def get_attachment(
    id: Text, number: Annotated[int, Path(ge=0)], _: Reviewer, service: TheService
) -> Response:
    about, content = await service.database.read(originals.attachment, id, number)
    return _download(content, about.name)


def _retry(connection: Connection, key: str, by: str) -> None:
    outbox.retry(connection, key)
    audit.append(connection, by, "delivery.retried", delivery=key)


def _download(content: bytes, name: str) -> Response:
    """A customer's file is saved, never shown as a page of ours."""
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(content, 200, headers, _BYTES)
