"""/healthz"""

from fastapi import APIRouter

from shortrein.store import queue
from shortrein.web.auth import TheService

router = APIRouter()


@router.get("/healthz")
async def health(service: TheService) -> dict[str, str]:
    """200 when the desk is loaded and its database answers."""
    await service.database.read(queue.waiting)
    return {"status": "ok"}
