"""The transaction in which a runner's decisions become the record."""

from collections.abc import Sequence

from sqlalchemy import Connection

from shortrein.runtime.service import Service
from shortrein.store import decisions
from shortrein.store.decisions import Finished


def commit(connection: Connection, service: Service, batch: Sequence[Finished]) -> list[Finished]:
    """Returns what was stored. A decision whose lease was lost is dropped."""
    held = decisions.still_held(connection, batch)
    decisions.record(connection, held)
    return held
