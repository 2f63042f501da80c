"""Under a backlog, `serve` and `run` start extra runners."""

import os
import re
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import httpx2
import pytest
from sqlalchemy import make_url

from benchmarks.faults.world import World
from shortrein.desk.config import Config
from shortrein.runtime import processes
from shortrein.store import releases
from shortrein.store.database import Database
from shortrein.store.releases import Release
from tests.support.programs import free_port
from tests.support.store import Store
from tests.support.waiting import until

SHORTREIN = Path(sys.executable).with_name("shortrein")
TICKETS = processes.BACKLOG + 40

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


@pytest.fixture
def world():
    with World() as world:
        yield world


@pytest.fixture
def env(world, tmp_path):
    connected = world.new_desk(tmp_path / "desk", f"sqlite:///{tmp_path}/tickets.db")
    settings = {"SHORTREIN_RUNNER__PROCESSES": "2", "SHORTREIN_BUDGET__TOOL_SECONDS": "180"}
    return os.environ | connected | settings


def hold_the_first_runner(world):
    """Its tickets wait until another process has read the ledger too. Returns the readers, in order."""
    readers = {}

    def hold(order, pid):
        readers[pid] = order
        until(lambda: len(readers) > 1)

    world.on_read = hold
    return readers


def has_ended(pid):
    stat = Path(f"/proc/{pid}/stat")
    return not stat.exists() or ") Z" in stat.read_text()


@contextmanager
def serving(env):
    add = [SHORTREIN, "keys", "add", "test", "--role", "admin"]
    key, port = subprocess.check_output(add, env=env, text=True).strip(), str(free_port())
    api = httpx2.Client(base_url=f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {key}"})
    api.timeout = 60
    with subprocess.Popen([SHORTREIN, "serve", "--port", port], env=env, stderr=subprocess.PIPE) as server:
        try:
            until(lambda: b"Serving on" in server.stderr.readline())
            yield server, api
        finally:
            server.kill()


def submit(api):
    tickets = [{"from": "ann@example.com", "body": f"Where is order A{n}?"} for n in range(TICKETS)]
    api.post("/v1/tickets/batch", json={"tickets": tickets}).raise_for_status()


def counted(api):
    return sum(map(float, re.findall(r"^shortrein_decisions_total\S* (\S+)", api.get("/metrics").text, re.M)))


def run(env, tmp_path):
    """The file is long enough for the extra runner to be forked at once."""
    rows = (f"{'a' * 60}@example.com,Where is order A{n}?\n" for n in range(TICKETS))
    (file := tmp_path / "tickets.csv").write_text("".join(["from,body\n", *rows]))
    command = [SHORTREIN, "run", file, "--json", "--trial"]
    return subprocess.run(command, env=env, capture_output=True, text=True)


def test_run_shares_a_backlog_keeps_the_order_and_leaves_no_process(world, env, tmp_path):
    with (tmp_path / "desk/refund_desk.py").open("a") as code:
        code.write("import sys\nsys.stderr.write(str(sys.argv[1:2]))\n")
    readers = hold_the_first_runner(world)

    ran = run(env, tmp_path)

    assert ran.stderr.count("['run']") == 2
    assert re.findall(r'"reply": ?"Order A(\d+)', ran.stdout) == [str(n) for n in range(TICKETS)]
    assert (ran.returncode, len(readers), "Traceback" in ran.stderr) == (0, 2, False)
    assert all(map(has_ended, readers))


def test_a_runner_that_was_not_needed_leaves_the_database_in_one_file(world, env, tmp_path):
    with (tmp_path / "desk/refund_desk.py").open("a") as code:
        code.write(f"import os\nopen('{tmp_path}/loaded', 'a').write(f'{{os.getpid()}} ')\n")

    def both_have_the_database():
        pids = (tmp_path / "loaded").read_text().split()
        return sum("tickets.db-shm" in Path(f"/proc/{pid}/maps").read_text() for pid in pids) == 2

    world.on_read = lambda *_: until(both_have_the_database)
    (file := tmp_path / "one.csv").write_text("from,body\nann@example.com,Where is order A1?" + "\n" * 20_000)

    ran = subprocess.run([SHORTREIN, "run", file], env=env, capture_output=True, text=True)

    assert "1 answered" in ran.stderr
    assert [path.name for path in tmp_path.glob("tickets.db*") if path.suffix != ".lock"] == ["tickets.db"]


def test_a_fork_that_the_system_refuses_does_not_stop_the_run(desk_folder, monkeypatch):
    tries = []

    def refuse():
        tries.append(1)
        raise BlockingIOError("Resource temporarily unavailable")

    monkeypatch.setenv("SHORTREIN_RUNNER__PROCESSES", "3")
    monkeypatch.setattr(processes.threading, "active_count", lambda: 1)
    monkeypatch.setattr(os, "fork", refuse)

    with processes.head_start(Config.find(desk_folder), None, 1000) as extras:
        assert (extras, tries) == ([], [1])


def test_run_says_only_once_that_the_desk_cannot_be_loaded(env, tmp_path):
    (tmp_path / "desk/refund_desk.py").write_text("raise ValueError('a broken desk')")

    ran = run(env, tmp_path)

    assert (ran.returncode, ran.stderr.count("a broken desk")) == (2, 1)


def test_serve_counts_and_announces_what_its_extra_runner_decides_and_is_not_outlived_by_it(
    world, env, tmp_path
):
    readers = hold_the_first_runner(world)
    with closing(Database.open(make_url(f"sqlite:///{tmp_path}/tickets.db"))) as deployed:
        Store(deployed)(releases.publish, Release(bundle="any", home=".", files={}), str.encode, "tester")
    with serving(env) as (server, api):
        submit(api)
        until(lambda: counted(api) == TICKETS, every=0.3)
        assert f"shortrein_events_pending {TICKETS}" in api.get("/metrics").text
        (extra,) = readers.keys() - {server.pid}
        server.send_signal(signal.SIGKILL)

        until(lambda: has_ended(extra), seconds=45)  # sooner than it would for being idle
    assert set(world.reads.values()) == {1}


def test_no_extra_runner_works_on_a_desk_that_has_changed(world, env, tmp_path):
    readers = hold_the_first_runner(world)
    with serving(env) as (server, api):
        with (tmp_path / "desk/refund_desk.py").open("a") as code:
            code.write("CHANGED = True\n")
        submit(api)

        until(lambda: b"The desk has changed" in server.stderr.readline())
        assert list(readers) == [server.pid]
        readers[0] = "let them go"


@pytest.mark.parametrize(
    ("files", "count"),
    [
        ({}, 4),
        ({"cpu.max": "max 100000", "memory.max": "max"}, 4),
        ({"cpu.max": "250000 100000"}, 2),
        ({"cpu.max": "50000 100000"}, 1),
        ({"memory.max": str(2**30)}, 2),
    ],
)
def test_the_default_keeps_within_a_containers_limits(files, count, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(processes, "CGROUP", tmp_path)
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    assert processes.default_count() == count
