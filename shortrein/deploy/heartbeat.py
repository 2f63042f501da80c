"""The automation that marks a run crashed when its machine dies and so cannot say so."""

from datetime import timedelta

from prefect.client.orchestration import PrefectClient
from prefect.client.schemas import StateType
from prefect.events import AutomationCore, EventTrigger, Posture, ResourceSpecification
from prefect.events.actions import ChangeFlowRunState

from shortrein.deploy.settings import DeploySettings

HEARTBEAT_SECONDS = 30
"""The shortest interval that Prefect allows."""

TAG = "shortrein"
_ALIVE = ("Running", "heartbeat")
_ENDED = ("Completed", "Failed", "Cancelled", "Crashed", "TimedOut")


def automation(settings: DeploySettings) -> AutomationCore:
    return AutomationCore(
        name=f"{settings.prefix}shortrein: crash silent runs",
        description="Frees a dead run's place, so that the schedule replaces it.",
        trigger=EventTrigger(
            match=ResourceSpecification({"prefect.resource.id": "prefect.flow-run.*"}),
            match_related=ResourceSpecification(
                {"prefect.resource.id": f"prefect.tag.{settings.name_of(TAG)}"}
            ),
            after={f"prefect.flow-run.{name}" for name in _ALIVE},
            expect={f"prefect.flow-run.{name}" for name in (*_ALIVE, *_ENDED)},
            for_each={"prefect.resource.id"},
            posture=Posture.Proactive,
            threshold=1,
            within=timedelta(seconds=settings.silence_seconds),
        ),
        actions=[ChangeFlowRunState(state=StateType.CRASHED, message="Its heartbeats stopped.")],
    )


async def watch_heartbeats(client: PrefectClient, settings: DeploySettings) -> None:
    wanted = automation(settings)
    if existing := await client.read_automations_by_name(wanted.name):
        await client.update_automation(existing[0].id, wanted)
    else:
        await client.create_automation(wanted)
