from dataclasses import dataclass, replace

import anyio
import pytest
from sqlalchemy import select, update

from shortrein.channels.setup import open_channels
from shortrein.runtime.courier import deliver_due
from shortrein.store import outbox
from shortrein.store.schema.outbox import outbox as outbox_table
from shortrein.store.schema.tickets import tickets
from tests.support.desks import Driver


@dataclass
class Connected(Driver):
    """A desk with channels."""

    def deliver(self):
        anyio.run(deliver_due, self.service)

    def skip_the_wait(self):
        with self.service.database.writing() as connection:
            connection.execute(update(outbox_table).values(due_at=0))

    def tickets(self):
        with self.service.database.reading() as connection:
            ids = connection.scalars(select(tickets.c.id).order_by(tickets.c.seq)).all()
        return [self.record(ticket_id) for ticket_id in ids]

    def deliveries(self, ticket_id):
        return self.store(outbox.for_ticket, ticket_id)

    def store(self, function, *arguments):
        with self.service.database.writing() as connection:
            return function(connection, *arguments)


@pytest.fixture
def connect(service, monkeypatch):
    """Sets up channels as the environment would: connect(slack={"url": ...})."""

    def with_channels(**channels):
        for name, settings in channels.items():
            pairs = settings.items() if isinstance(settings, dict) else [("", settings)]
            for key, value in pairs:
                monkeypatch.setenv(f"SHORTREIN_CHANNELS__{name}__{key}".rstrip("_").upper(), str(value))
        return Connected(replace(service, channels=open_channels(service.loaded.config, service.database)))

    return with_channels
