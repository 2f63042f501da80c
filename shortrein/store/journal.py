"""The journal of paid steps. It is keyed by bundle, so a changed desk never resumes another's work."""

from dataclasses import dataclass, field
from typing import Self

from pydantic import JsonValue
from sqlalchemy import Connection, select

from shortrein.store.database import Database
from shortrein.store.queue import Lease, fence
from shortrein.store.schema.tickets import journal
from shortrein.store.statements import insert_new


@dataclass(frozen=True)
class StoredJournal:
    database: Database
    lease: Lease
    bundle: str
    entries: dict[str, JsonValue] = field(default_factory=dict)

    @classmethod
    async def resume(cls, database: Database, lease: Lease, bundle: str) -> Self:
        first_claim = lease.token == 1
        entries = {} if first_claim else await database.read(_entries, lease.ticket.id, bundle)
        return cls(database, lease, bundle, entries)

    def recall(self, step: str) -> JsonValue | None:
        return self.entries.get(step)

    async def record(self, step: str, value: JsonValue) -> None:
        await self.database.write(self._insert, step, value)
        self.entries[step] = value

    def _insert(self, connection: Connection, step: str, value: JsonValue) -> None:
        fence(connection, self.lease)
        row = {"ticket_id": self.lease.ticket.id, "bundle": self.bundle, "step": step, "value": value}
        connection.execute(insert_new(connection, journal), row)


def _entries(connection: Connection, ticket_id: str, bundle: str) -> dict[str, JsonValue]:
    mine = select(journal).where(journal.c.ticket_id == ticket_id, journal.c.bundle == bundle)
    return {row.step: row.value for row in connection.execute(mine)}
