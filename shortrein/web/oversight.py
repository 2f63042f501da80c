"""Watching and steering the desk: figures, switches, failing deliveries, the audit log, erasure."""

from typing import Annotated
from urllib.parse import quote

import anyio
from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import Field, JsonValue

from shortrein.core.values import Frozen, Text
from shortrein.runtime import controls, maintenance
from shortrein.runtime import outbox as delivering
from shortrein.runtime.controls import SwitchChange, Switches
from shortrein.runtime.dashboard import Dashboard, dashboard
from shortrein.store import audit, originals, outbox
from shortrein.store.audit import Checked
from shortrein.store.erasure import Erased
from shortrein.store.outbox import Delivery, Endpoint
from shortrein.web.auth import Admin, Reviewer, TheService

router = APIRouter(tags=["oversight"])

Days = Annotated[int, Query(ge=1, le=90)]

_MEDIA_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv"}


class Erasure(Frozen):
    """Give one of the two."""

    address: Text | None = Field(None, min_length=3, max_length=512)
    ticket: Text | None = Field(None, max_length=64)


@router.get("/dashboard")
async def get_dashboard(_: Reviewer, service: TheService, days: Days = 14) -> Dashboard:
    return await service.database.read(dashboard, service.review, days)


@router.get("/bundle")
async def get_bundle(_: Reviewer, service: TheService) -> dict[str, JsonValue]:
    """The configuration in force, with its catalogue of tools and contracts."""
    return service.loaded.bundle.describe()


@router.get("/switches")
async def get_switches(_: Reviewer, service: TheService) -> Switches:
    return await controls.current(service)


@router.patch("/switches")
async def change_switches(wanted: SwitchChange, caller: Reviewer, service: TheService) -> Switches:
    """A reviewer may turn a switch on; only an admin may turn one off."""
    return await controls.change(service, wanted, caller)


@router.get(
    "/audit",
    response_class=StreamingResponse,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
)
async def export_audit(_: Admin, service: TheService, format: audit.Format = "jsonl") -> StreamingResponse:
    headers = {"Content-Disposition": f'attachment; filename="audit.{format}"'}
    return StreamingResponse(audit.export(service.database, format), 200, headers, _MEDIA_TYPES[format])


@router.get("/audit/check")
async def check_audit(_: Admin, service: TheService) -> Checked:
    """`problem` is null if every entry matches the chain."""
    return await anyio.to_thread.run_sync(lambda: audit.verify(audit.chain(service.database)[1]))


@router.post("/erasures")
async def erase(erasure: Erasure, caller: Admin, service: TheService) -> Erased:
    """Erase every ticket from an address, or one ticket. It cannot be undone."""
    desk = (service.loaded.config, service.database)
    return await anyio.to_thread.run_sync(
        maintenance.erase, *desk, erasure.address, erasure.ticket, caller.name
    )


# Deliveries that keep failing, and mail as it arrived.


_BYTES = "application/octet-stream"
deliveries_router = APIRouter(tags=["deliveries"])
_DOWNLOAD: dict[int | str, dict[str, object]] = {200: {"content": {_BYTES: {}}}}


@deliveries_router.get("/deliveries")
async def list_failing(_: Reviewer, service: TheService) -> list[Delivery]:
    """The latest hundred that were given up, or have failed three times."""
    return await service.database.read(outbox.failing)


@deliveries_router.post("/deliveries/{key}/retry", status_code=204)
async def retry_delivery(key: Text, caller: Reviewer, service: TheService) -> None:
    await service.database.write(delivering.retry, caller.name, key=key)
    service.progress.ring()


@deliveries_router.post("/deliveries/{key}/dismiss", status_code=204)
async def dismiss_delivery(key: Text, caller: Reviewer, service: TheService) -> None:
    """It is never sent. If it was a reply, its ticket waits in the queue."""
    await service.database.write(delivering.dismiss, caller.name, key=key)
    service.progress.ring()


@deliveries_router.get("/endpoints")
async def list_endpoints(_: Reviewer, service: TheService) -> list[Endpoint]:
    """The failing deliveries, by channel."""
    return await service.database.read(outbox.endpoints)


@deliveries_router.post("/endpoints/{channel:path}/retry", status_code=204)
async def retry_endpoint(channel: Text, caller: Reviewer, service: TheService) -> None:
    """It also restarts a channel that has stopped."""
    await service.database.write(delivering.retry, caller.name, channel=channel)
    service.progress.ring()


@deliveries_router.post("/endpoints/{channel:path}/dismiss", status_code=204)
async def dismiss_endpoint(channel: Text, caller: Reviewer, service: TheService) -> None:
    await service.database.write(delivering.dismiss, caller.name, channel=channel)
    service.progress.ring()


@deliveries_router.get("/tickets/{id}/original", response_class=Response, responses=_DOWNLOAD)
async def get_original(id: Text, _: Reviewer, service: TheService) -> Response:
    return _download(await service.database.read(originals.raw, id), f"{id}.eml")


@deliveries_router.get("/tickets/{id}/attachments/{number}", response_class=Response, responses=_DOWNLOAD)
async def get_attachment(
    id: Text, number: Annotated[int, Path(ge=0)], _: Reviewer, service: TheService
) -> Response:
    about, content = await service.database.read(originals.attachment, id, number)
    return _download(content, about.name)


def _download(content: bytes, name: str) -> Response:
    """A customer's file is saved, never shown as a page of ours."""
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(content, 200, headers, _BYTES)
