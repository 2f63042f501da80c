"""Carries bells between processes, by PostgreSQL's LISTEN and NOTIFY.

This only shortens waits. Every waiter also polls, so a ring that is lost loses no work.
"""

import math
import secrets
from contextlib import suppress

import anyio
from sqlalchemy import Connection, func, select

from shortrein.core.errors import UnavailableError
from shortrein.runtime.bell import Bell
from shortrein.runtime.service import Service

CHANNEL = "shortrein"
_GAP_SECONDS = 0.02
_RECONNECT_SECONDS = 1


async def relay(service: Service) -> None:
    """Runs until cancelled. On SQLite it returns at once."""
    if service.database.sqlite:
        return
    bells, me = {"work": service.work, "progress": service.progress}, secrets.token_hex(4)
    async with anyio.create_task_group() as group:
        group.start_soon(_listen, service, bells, me)
        for name, bell in bells.items():
            group.start_soon(_announce, service, bell, f"{name} {me}")


async def _announce(service: Service, bell: Bell, payload: str) -> None:
    told = 0
    while True:
        while bell.news == told:
            await bell.wait(bell.rings, math.inf)
        told = bell.news
        with suppress(UnavailableError):
            await service.database.read(_notify, payload)
        await anyio.sleep(_GAP_SECONDS)


def _notify(connection: Connection, payload: str) -> None:
    connection.execute(select(func.pg_notify(CHANNEL, payload)))


async def _listen(service: Service, bells: dict[str, Bell], me: str) -> None:
    import psycopg

    engine = service.database.engine
    _, options = engine.dialect.create_connect_args(engine.url)
    while True:
        with suppress(psycopg.Error):
            async with await psycopg.AsyncConnection.connect(**options, autocommit=True) as connection:
                await connection.execute(f"LISTEN {CHANNEL}")
                for bell in bells.values():  # for whatever was missed while we were away
                    bell.ring(here_only=True)
                async for notice in connection.notifies():
                    name, _, sender = notice.payload.partition(" ")
                    if name in bells and sender != me:
                        bells[name].ring(here_only=True)
        await anyio.sleep(_RECONNECT_SECONDS)
