"""A fresh sample desk, and the ways that people use one."""

import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass, replace

import anyio
import pytest
from fastapi.testclient import TestClient

from shortrein.cli.app import main
from shortrein.core.review import Ruling
from shortrein.core.ticket import Origin, Submission
from shortrein.desk.config import Config
from shortrein.desk.scaffold import scaffold
from shortrein.runtime.rulings import rule
from shortrein.runtime.runner import Runner
from shortrein.runtime.service import Service
from shortrein.store import keys, tickets
from shortrein.web.app import create_app


@dataclass
class Driver:
    """Drives a service from synchronous tests."""

    service: Service
    patience = 0
    """Seconds to wait for another runner, such as the `api`'s, which may claim a ticket first."""

    def submit(self, body, sender="ada@example.com", origin=None, **fields):
        submission = Submission(sender=sender, body=body, **fields)
        return anyio.run(self.service.submit, submission, origin or Origin(source="test")).outcome.id

    def drain(self):
        anyio.run(lambda: Runner(self.service).drain(until_idle=True))

    def ask(self, body, sender="ada@example.com", **fields):
        """Submit a ticket, run it, and return its outcome."""
        ticket_id = self.submit(body, sender, **fields)
        return self.settled(ticket_id)

    def decide(self, ticket_id, decision, **fields):
        """Decide the ticket's review, run what follows, and return the outcome."""
        anyio.run(rule, self.service, ticket_id, Ruling(decision=decision, **fields), "tester")
        return self.settled(ticket_id)

    def settled(self, ticket_id):
        self.drain()
        deadline = time.monotonic() + self.patience
        while (outcome := self.record(ticket_id).outcome).status.in_motion and time.monotonic() < deadline:
            time.sleep(0.02)
        return outcome

    def record(self, ticket_id):
        with self.service.database.reading() as connection:
            return tickets.get(connection, ticket_id)

    def key(self, role, name=None):
        """Headers that carry a new API key."""
        with self.service.database.writing() as connection:
            return {"Authorization": f"Bearer {keys.add(connection, name or role, role, by='tester')}"}

    def shop(self, sql, *parameters):
        """Run SQL on the shop's own database."""
        with closing(sqlite3.connect(self.service.loaded.config.root / ".shortrein/shop.db")) as shop, shop:
            return shop.execute(sql, parameters).fetchall()

    def with_desk(self, **changes):
        """The same database, under a desk with some of its parts replaced."""
        loaded = replace(self.service.loaded, desk=replace(self.service.loaded.desk, **changes))
        return Driver(replace(self.service, loaded=loaded))


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("SHORTREIN_", "PREFECT_API_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SHORTREIN_RUNNER__OUTAGE_SECONDS", "0")  # many tests break a source for good


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def desk_folder(tmp_path):
    scaffold(tmp_path / "desk")
    return tmp_path / "desk"


@pytest.fixture(scope="session")
def opened_once(tmp_path_factory):
    """A desk whose tables are imported, documents indexed and database migrated."""
    scaffold(folder := tmp_path_factory.mktemp("opened") / "desk")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("SHORTREIN_")]:
            patch.delenv(name)
        Service.open(Config.find(folder)).database.close()
    return folder


@pytest.fixture
def started_before(desk_folder, opened_once):
    """Spares `desk_folder` the work of a first start."""
    if not (desk_folder / ".shortrein").exists():
        shutil.copytree(opened_once / ".shortrein", desk_folder / ".shortrein")


@pytest.fixture
def service(desk_folder, started_before):
    service = Service.open(Config.find(desk_folder))
    yield service
    service.database.close()


@pytest.fixture
def desk(service):
    return Driver(service)


@pytest.fixture
def api(service, monkeypatch):
    monkeypatch.setattr(Driver, "patience", 10)
    with TestClient(create_app(service)) as client:
        yield client


@pytest.fixture
def cli(capfd):
    """Runs a `shortrein` command in this process."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return Ran(status, *capfd.readouterr())

    return run
