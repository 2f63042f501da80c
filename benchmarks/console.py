"""How quickly the console, the API and /metrics answer with 1,000 open reviews, and with 50,000.

    python -m benchmarks.console [--postgresql]

The sample inbox is run through the real pipeline, and its stored rows are copied, spread over 28 days. One
ticket in two has a review, and none is closed, so the larger store also has 50 times the tickets. PostgreSQL
is then vacuumed, as its autovacuum would do. Each request goes through the whole web application, in process,
to the two stores in turn. Nothing is cached. The figures are milliseconds of CPU, the database's included.
"""

import html
import re
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio
import cyclopts
from fastapi.testclient import TestClient
from sqlalchemy import Connection, Table, func, make_url, select, text

from shortrein.channels.exports import Exports
from shortrein.core.values import new_id
from shortrein.desk.config import Config
from shortrein.desk.scaffold import scaffold
from shortrein.runtime.importing import import_tickets
from shortrein.runtime.service import Service
from shortrein.store import accounts, keys, sessions
from shortrein.store.database import Database
from shortrein.store.engines import allow_long
from shortrein.store.schema import reviews, search, tickets
from shortrein.web.app import create_app
from tests.support.postgres import Postgres

SPAN_SECONDS = 28 * 86_400
ORIGINALS = 50
_COPIES = """
    CREATE TEMPORARY TABLE copies AS
    WITH RECURSIVE numbers(n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM numbers WHERE n < {last}),
    marked AS (
        SELECT seq, id, CAST(id IN (SELECT ticket_id FROM reviews) AS INTEGER) AS kind
        FROM tickets WHERE seq <= {originals}
    ), originals AS (
        SELECT *, row_number() OVER kinds - 1 AS place, count(*) OVER kinds AS places FROM marked
        WINDOW kinds AS (PARTITION BY kind)
    )
    SELECT n AS seq, 't_' || (1000000000000 + n) || '000000000000' AS id, 'customer' || (n / 3) AS name,
        {end} - ({last} - n) * {step} AS at, seq AS original_seq, id AS original_id
    FROM numbers JOIN originals ON kind = mod(n, 2) AND place = mod(n / 2, places)
"""
PATHS = (
    "/v1/reviews",
    "/v1/tickets",
    "/console/",
    "/console/?after=0-20000",
    "/console/?view=mine",
    "/console/?view=overdue",
    "/console/?kind=draft",
    "/console/?q=torch",
    "/console/?q=zeppelin",
    "/console/?q=order",
    "/console/?q=customer77@example.com",
    "/console/tickets",
    "/console/tickets?status=asked",
    "/console/tickets?q=zeppelin",
    "/console/tickets?q=order",
    "/console/tickets?q=customer777+order",
    "/console/spot-checks",
    "/console/tickets/{ticket_id}",
    "/console/dashboard",
    "/metrics",
)


def multiply(database: Database, count: int) -> None:
    """Until there are `count` tickets."""
    with database.writing() as connection:
        allow_long(connection)
        stored = connection.execute(select(func.count()).select_from(tickets)).scalar_one()
        step = SPAN_SECONDS / (count - stored)
        connection.exec_driver_sql(
            _COPIES.format(first=stored + 1, last=count, end=time.time(), step=step, originals=ORIGINALS)
        )
        ticket_id, at = "copies.id", "copies.at"
        own = {"seq": "copies.seq", "id": ticket_id, "conversation": ticket_id, "received_at": at}
        own |= {"decided_at": at, "sender": "copies.name || '@example.com'"}
        _copy(connection, tickets, "it.seq = original_seq", **own, external_id="NULL", in_reply_to="NULL")
        review = {"seq": "copies.seq", "id": "'r' || substr(copies.id, 2)", "ticket_id": ticket_id}
        _copy(connection, reviews, "it.ticket_id = original_id", **review, opened_at=at)
        words = "words || ' ' || copies.name || ' ' || substr(copies.id, 3)"
        _copy(connection, search, "it.seq = original_seq", seq="copies.seq", words=words)
        connection.exec_driver_sql("DROP TABLE copies")
    if not database.sqlite:
        with database.reading() as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")


def _copy(connection: Connection, table: Table, on: str, **changed: str) -> None:
    names = table.c.keys()
    values = ", ".join(changed.get(name, f"it.{name}") for name in names)
    connection.exec_driver_sql(
        f"INSERT INTO {table.name} ({', '.join(names)}) "
        f"SELECT {values} FROM copies JOIN {table.name} it ON {on} ORDER BY copies.seq"
    )


@contextmanager
def signed_in(service: Service) -> Iterator[TestClient]:
    with service.database.writing() as connection:
        name = new_id("benchmark")
        accounts.add(connection, name, "admin", None, name)
        headers = {"Authorization": f"Bearer {keys.add(connection, name, 'admin', name)}"}
        cookies = {"shortrein_session": sessions.start(connection, name)}
    with TestClient(create_app(service, deciding=False), headers=headers, cookies=cookies) as client:
        yield client


def compare(small: Service, large: Service, paths: Sequence[str]) -> None:
    """Prints the medians of nine."""
    with signed_in(small) as first, signed_in(large) as second:
        waiting = {it: it.get("/v1/reviews?kind=approval").json()["items"][0] for it in (first, second)}
        for path in paths:
            asked = {client: path.format_map(review) for client, review in waiting.items()}
            servers = _servers(small.database)
            rounds = [[_cost(*request, servers) for request in asked.items()] for _ in range(9)]
            before, after = map(statistics.median, zip(*rounds, strict=True))
            print(f"| {path} | {before:.1f} | {after:.1f} | {after / before:.1f} |", flush=True)


def _servers(database: Database) -> list[int]:
    """The processes that PostgreSQL has for its clients."""
    if database.sqlite:
        return []
    with database.reading() as connection:
        clients = text("SELECT pid FROM pg_stat_activity WHERE application_name = 'shortrein'")
        return list(connection.scalars(clients))


def _cpu_seconds(servers: Sequence[int]) -> float:
    nanoseconds = sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in servers)
    return time.process_time() + nanoseconds / 1e9


def _cost(client: TestClient, path: str, servers: Sequence[int]) -> float:
    """A browser goes on from a page that found nothing so far, and so does this."""
    started = _cpu_seconds(servers)
    page = client.get(path).raise_for_status()
    while further := re.search(r'href="([^"]+)" data-follow', page.text):
        page = client.get(page.url.join(html.unescape(further[1]))).raise_for_status()
    return (_cpu_seconds(servers) - started) * 1000


def main(*, postgresql: bool = False, few: int = 1000, many: int = 50_000) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        server = stack.enter_context(Postgres()) if postgresql else None
        scaffold(folder)
        services = []
        for name, count in (("few", few), ("many", many)):
            url = server.new_database() if server else f"sqlite:///{folder}/{name}.db"
            services.append(service := Service.open(Config.find(folder), make_url(url)))
            stack.callback(service.database.close)
            anyio.run(import_tickets, service, Exports().read([folder / "inbox.jsonl"]), lambda _: None)
            multiply(service.database, 2 * count)
        print(f"| request | {few:,} | {many:,} | ratio |\n|---|---|---|---|")
        compare(services[0], services[1], PATHS)


if __name__ == "__main__":
    cyclopts.run(main)
