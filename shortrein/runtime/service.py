"""A loaded desk and its database: what every command, route and flow works on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from threading import Event
from typing import Self

import anyio
from sqlalchemy import URL

from shortrein.channels.channel import Channel
from shortrein.channels.prefect import PrefectEvents
from shortrein.channels.setup import open_channels, open_events
from shortrein.core.outcome import Outcome
from shortrein.core.ticket import Origin, Submission
from shortrein.desk.config import Config
from shortrein.desk.imports import Access
from shortrein.desk.loader import LoadedDesk, load_desk
from shortrein.desk.releases import is_deployed, refuse_if_altered
from shortrein.runtime.backups import refuse_if_lost
from shortrein.runtime.http_executor import with_chosen_executor
from shortrein.runtime.notifier import Notifier
from shortrein.runtime.outages import Outage
from shortrein.runtime.settings import ReviewSettings, RunnerSettings
from shortrein.store import bundles, intake, tickets
from shortrein.store.database import Database
from shortrein.telemetry.settings import TelemetrySettings, start_telemetry


@dataclass(frozen=True)
class Service:
    loaded: LoadedDesk
    database: Database
    settings: RunnerSettings
    review: ReviewSettings = field(default_factory=ReviewSettings)
    channels: Mapping[str, Channel] = field(default_factory=dict)
    events: PrefectEvents | None = None
    work: Notifier = field(default_factory=Notifier)
    """Rung when there may be something for a runner to do."""
    progress: Notifier = field(default_factory=Notifier)
    """Rung when an outcome has changed."""
    stopping: Event = field(default_factory=Event)
    """Set when the process is told to stop."""

    outage: Outage = field(default_factory=Outage)

    @classmethod
    def open(cls, config: Config, database_url: URL | None = None, *, deploying: bool = False) -> Self:
        """`database_url` stands in for the desk's own database, and Prefect is then told nothing."""
        start_telemetry(config.section("telemetry", TelemetrySettings))
        settings = config.section("runner", RunnerSettings)
        access = Access("deploy" if deploying else "run")
        loaded = with_chosen_executor(load_desk(config, access=access))
        database = Database.open(database_url or config.database_url)
        if database.engine.dialect.name != "sqlite":  # a throwaway knows of no deployment
            access.is_deployed = partial(is_deployed, loaded.bundle, database)
        refuse_if_altered(loaded, database)
        refuse_if_lost(loaded, database)
        with database.writing() as connection:
            bundles.remember(connection, loaded.bundle.hash, loaded.bundle.manifest)
        events = None if database_url else open_events(config, database, loaded.desk.name)
        return cls(
            loaded, database, settings, ReviewSettings.of(loaded), open_channels(config, database), events
        )

    async def submit(self, submission: Submission, origin: Origin) -> intake.Accepted:
        """Returns once the ticket is durable."""
        accepted = await self.database.write_grouped(intake.accept_many, (submission, origin))
        self.work.ring()
        return accepted

    async def settled(self, ids: list[str], seconds: float) -> list[Outcome]:
        """These tickets' outcomes, once none is in motion, `seconds` have passed or we are stopping."""
        deadline = anyio.current_time() + seconds
        while True:
            rings = self.progress.rings
            outcomes = await self.database.read(tickets.outcomes, ids)
            left = deadline - anyio.current_time()
            if (
                left <= 0
                or self.stopping.is_set()
                or not any(outcome.status.in_motion for outcome in outcomes)
            ):
                return outcomes
            await self.progress.wait(rings, min(left, self.settings.poll_seconds))
