"""The dashboard, the catalogue, the switches and failing deliveries."""

import time

import anyio
from fastapi import APIRouter, Response

from shortrein.core.text import Text
from shortrein.runtime import controls
from shortrein.runtime.controls import SwitchChange
from shortrein.store import statistics
from shortrein.web import deliveries, oversight
from shortrein.web.console.figures import figures
from shortrein.web.console.visit import SignedIn, go, parsed

router = APIRouter()


@router.get("/dashboard")
async def dashboard(visit: SignedIn, days: oversight.Days = 14) -> Response:
    board = await oversight.get_dashboard(visit.caller, visit.service, days)
    drawn = await anyio.to_thread.run_sync(figures, board)
    return await visit.page("dashboard.html", board=board, figures=drawn, days=days)


@router.get("/catalogue")
async def catalogue(visit: SignedIn) -> Response:
    return await visit.page("catalogue.html", bundle=visit.service.loaded.bundle.describe())


@router.get("/controls")
async def controls_page(visit: SignedIn) -> Response:
    switches = await controls.current(visit.service)
    drafts = await visit.service.database.read(statistics.drafts_unchanged, time.time() - 2 * statistics.WEEK)
    return await visit.page("controls.html", switches=switches, drafts=drafts, settings=visit.service.review)


@router.post("/controls")
async def change_controls(visit: SignedIn) -> Response:
    form = visit.form
    held = {form["category"]: form.get("drafts_only")} if "category" in form else {}
    wanted = parsed(SwitchChange, {"paused": form.get("paused"), "drafts_only": held})
    await controls.change(visit.service, wanted, visit.caller)
    return go("/controls")


@router.get("/deliveries")
async def deliveries_page(visit: SignedIn) -> Response:
    return await visit.page(
        "deliveries.html", failing=await deliveries.list_failing(visit.caller, visit.service)
    )


@router.post("/deliveries/{key}/retry")
async def retry_delivery(key: Text, visit: SignedIn) -> Response:
    await deliveries.retry_delivery(key, visit.caller, visit.service)
    return go("/deliveries")
