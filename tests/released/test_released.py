"""What an earlier release stored keeps opening. `archive.py` makes the archives."""

import json
import shutil
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from shortrein.desk.config import Config
from shortrein.store import listing, statistics
from shortrein.store.database import Database
from shortrein.store.listing import ReviewSearch

ARCHIVES = sorted(Path(__file__).parent.glob("*.zip"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.stem)
def old(request, tmp_path, monkeypatch):
    shutil.unpack_archive(request.param, tmp_path / "old")
    monkeypatch.chdir(tmp_path / "old")
    return tmp_path / "old"


def lines(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def assert_whole(cli, old):
    """Running the inbox again returns the stored outcomes, which may have gained fields."""
    outcomes = cli("run", "inbox.jsonl", "--json").json
    for now, then in zip(outcomes, lines(old / "outcomes.jsonl"), strict=True):
        assert {field: now[field] for field in then} == then
    assert cli("audit", "check").status == 0


def test_its_tickets_are_whole_and_a_waiting_action_can_be_approved(cli, old):
    assert_whole(cli, old)

    waiting = next(it for it in lines(old / "outcomes.jsonl") if it["status"] == "needs_approval")
    assert cli("review", "approve", waiting["id"], "--json").json[0]["status"] == "resolved"


def test_its_tickets_are_counted_and_its_queue_is_searched(old):
    statuses = Counter(it["status"] for it in lines(old / "outcomes.jsonl"))

    with closing(Database.open(Config.find(old).database_url)) as database, database.reading() as connection:
        counted = statistics.volume(connection, [0], 2 * time.time())
        queue = listing.open_reviews(connection, ReviewSearch(), (24, 1)).items
        found = listing.open_reviews(connection, ReviewSearch(q=queue[-1].excerpt[:20]), (24, 1)).items

    assert sum(it.tickets for it in counted) == statuses.total()
    assert sum(it.tickets for it in counted if it.reviewed_for == "nothing") <= statuses.total() - len(queue)
    assert queue[-1] in found


def test_its_backup_restores(cli, old, database_url, monkeypatch):
    monkeypatch.setenv("SHORTREIN_DATABASE_URL", database_url)

    assert cli("restore", "backup.db").status == 0
    assert_whole(cli, old)


def test_its_router_gives_the_same_routes(cli, old):
    routes = cli("router", "classify", "examples.csv", "--model", "router-words.npz", "--json").json

    assert routes == [pytest.approx(route, abs=1e-3) for route in lines(old / "routes.jsonl")]


def test_its_bundle_can_be_read(cli, old):
    recorded = json.loads((old / "bundle.json").read_text())

    assert cli("bundle", "show", "bundle.json", "--json").json[0]["hash"] == recorded["hash"]
