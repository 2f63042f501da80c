"""With `[deploy] mode = "ticket"`: starts a `ticket` flow run for each ticket that is waiting."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

import anyio
from prefect import get_client
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas import FlowRun, StateType, filters

from shortrein.core.errors import UnavailableError
from shortrein.deploy.runs import server_optional
from shortrein.deploy.settings import DeploySettings
from shortrein.runtime.service import Service
from shortrein.store import backlog

_PATIENCE_SECONDS = 60
_LONGEST_START = timedelta(minutes=10)
_UNFINISHED = filters.FlowRunFilter(
    state=filters.FlowRunFilterState(
        type=filters.FlowRunFilterStateType(any_=[StateType.SCHEDULED, StateType.PENDING, StateType.RUNNING])
    )
)


async def dispatch(service: Service) -> None:
    """It remembers nothing: a ticket whose run died is waiting again, and so gets another."""
    settings = service.loaded.config.section("deploy", DeploySettings)
    async with get_client() as client:
        while True:
            with suppress(UnavailableError):
                if await service.database.read(backlog.unclaimed, 1):
                    with server_optional(_PATIENCE_SECONDS):
                        await _start_runs(client, service, settings)
            await anyio.sleep(2 * service.settings.poll_seconds)


async def _start_runs(client: PrefectClient, service: Service, settings: DeploySettings) -> None:
    deployment = await client.read_deployment_by_name(f"ticket/{settings.name_of('ticket')}")
    ours = filters.DeploymentFilter(id=filters.DeploymentFilterId(any_=[deployment.id]))
    unfinished = await client.read_flow_runs(deployment_filter=ours, flow_run_filter=_UNFINISHED)
    runs = [run for run in unfinished if not _never_started(run)]
    started = {run.parameters.get("ticket_id") for run in runs}
    # Read after the runs, or a ticket whose run has just ended would get another.
    waiting = await service.database.read(backlog.unclaimed, settings.runners)
    room = max(settings.runners - len(runs), 0)
    for ticket_id in [ticket_id for ticket_id in waiting if ticket_id not in started][:room]:
        await client.create_flow_run_from_deployment(
            deployment.id, name=ticket_id, parameters={"ticket_id": ticket_id}
        )


def _never_started(run: FlowRun) -> bool:
    """Its worker died while starting it. With no first heartbeat, the automation will never notice."""
    state = run.state
    return state is not None and state.is_pending() and datetime.now(UTC) - state.timestamp > _LONGEST_START
