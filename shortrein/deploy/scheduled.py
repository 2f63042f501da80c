"""`upkeep` and `retrain`: the flows that run on a schedule."""

import anyio
from prefect import flow, get_client
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.filters import DeploymentFilter, DeploymentFilterTags

from shortrein.deploy.heartbeat import TAG
from shortrein.deploy.runs import opened, publish
from shortrein.deploy.settings import DeploySettings
from shortrein.desk import retraining
from shortrein.desk.loader import load_desk
from shortrein.lab.gate.running import objection_to
from shortrein.lab.tools.audit import audit_desk
from shortrein.runtime.upkeep import upkeep as run_upkeep
from shortrein.telemetry.logs import log


@flow(name="upkeep", persist_result=False)
async def upkeep() -> None:
    """Watch the unknown rate and overdue reviews, reconcile actions, apply retention, audit the tools."""
    async with opened() as service:
        await publish("upkeep", (await run_upkeep(service)).model_dump())
        audit = await audit_desk(service.loaded)
        for problem in audit.problems:
            log.warning("Tool audit: %s", problem)
        await publish("tool-audit", {"accuracy": str(audit.accuracy), "problems": " ".join(audit.problems)})


@flow(name="retrain", persist_result=False)
async def retrain() -> bool:
    """Retrain the router with reviewers' corrections. It is used only if it passes the evaluation gate."""
    async with opened() as service:
        config = service.loaded.config
        result = await anyio.to_thread.run_sync(retraining.retrain, config, service.database, objection_to)
        figures = {"promoted": result.promoted, "reason": result.reason, "corrections": result.corrections}
        await publish("retrain", figures)
        if result.promoted:
            bundle = (await anyio.to_thread.run_sync(load_desk, config)).bundle.hash
            await _set_version(config.section("deploy", DeploySettings), bundle)
        return result.promoted


async def _set_version(settings: DeploySettings, bundle: str) -> None:
    """`drain` runs see the change, and make way for runs that load the new router."""
    ours = DeploymentFilter(tags=DeploymentFilterTags(all_=[settings.name_of(TAG)]))
    async with get_client() as client:
        for deployment in await client.read_deployments(deployment_filter=ours):
            await client.update_deployment(deployment.id, DeploymentUpdate(version=bundle))
