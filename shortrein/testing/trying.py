"""One ticket through a desk, for a test: no ticket is stored, and nothing is sent or carried out."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import anyio

from shortrein.core.ids import new_id
from shortrein.core.journal import NoJournal
from shortrein.core.outcome import Outcome
from shortrein.core.ticket import Origin, Ticket
from shortrein.desk.config import Config
from shortrein.desk.loader import load_desk
from shortrein.models.meter import Meter
from shortrein.pipeline.conclude import conclude
from shortrein.pipeline.decide import decide
from shortrein.pipeline.work import Work
from shortrein.testing.scripted import ScriptedModel


def try_ticket(
    desk: Path | str, body: str, *, sender: str, subject: str = "", model: ScriptedModel | None = None
) -> Outcome:
    """`model` stands in for the desk's tiers, which are never called."""
    loaded = load_desk(Config.find(Path(desk)))
    settings = loaded.models.settings if loaded.models else None
    ticket = Ticket(
        id=new_id("test"),
        sender=sender.lower(),
        subject=subject,
        body=body,
        origin=Origin(source="test"),
        received_at=datetime.now(UTC),
    )
    scripted = replace(loaded, models=model.cascade(settings) if model else None)
    work = Work(scripted, ticket, NoJournal(), meter=Meter(None))
    return conclude(work, anyio.run(decide, work)).outcome
