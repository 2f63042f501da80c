"""Every bundle that has run, so that an old outcome can be explained."""

from pydantic import JsonValue
from sqlalchemy import Connection

from shortrein.store.clock import now
from shortrein.store.schema.tickets import bundles
from shortrein.store.statements import insert_new


def remember(connection: Connection, bundle_hash: str, manifest: dict[str, JsonValue]) -> None:
    row = {"hash": bundle_hash, "manifest": manifest}
    connection.execute(insert_new(connection, bundles).values(first_used_at=now()), row)
