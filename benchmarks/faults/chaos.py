"""One run: tickets go in a share at a time, and a fault strikes while each share is being worked."""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue

from sqlalchemy import exc

from benchmarks.faults.callers import Callers
from benchmarks.faults.checker import Findings, check, query
from benchmarks.faults.fleet import Fleet
from benchmarks.faults.world import World
from tests.support.postgres import Postgres
from tests.support.prefect_server import PrefectServer, isolated_env

_UNSETTLED = """
    SELECT id FROM tickets WHERE status IN ('queued', 'working', 'acting', 'needs_approval')
    UNION ALL SELECT key FROM outbox WHERE state = 'pending' LIMIT 1
"""


@dataclass
class Chaos:
    folder: Path
    tickets: int
    faults: list[str]
    """Names of this class's methods, one for each time that it is to strike."""
    seed: int = 1
    lease_seconds: float = 3
    fencing: bool = True
    postgres: Postgres | None = None
    prefect: PrefectServer | None = None
    patience_seconds: float = 90

    def run(self) -> Findings:
        self._random = random.Random(self.seed)
        url = self.postgres.new_database() if self.postgres else f"sqlite:///{self.folder}/tickets.db"
        with World() as self.world:
            env = self.world.new_desk(self.folder / "desk", url) | (self.prefect.env if self.prefect else {})
            env = isolated_env(env | {"SHORTREIN_RUNNER__LEASE_SECONDS": str(self.lease_seconds)})
            add_key = [sys.executable, "-m", "benchmarks.faults.key"]
            key = subprocess.run(
                add_key, env=env, check=True, stdout=subprocess.PIPE, text=True
            ).stdout.strip()
            with (
                Fleet(env, self.folder / "runners.log", fencing=self.fencing) as self.fleet,
                Callers(self.fleet.ports, key) as self.callers,
            ):
                self._strike_all()
                self._wait(lambda: len(self.callers.accepted) >= self.tickets and _is_settled(url))
            return check(
                url, self.callers.accepted, self.callers.approved, self.world.events, self.world.refunds
            )

    def kill(self, order: str, pid: int, answer: Callable[[], None]) -> None:
        """Any runner, at any moment."""
        answer()
        time.sleep(self._random.uniform(0, 0.3))
        self._random.choice(self.fleet.processes).kill()

    def kill_busy(self, order: str, pid: int, answer: Callable[[], None]) -> None:
        """A runner that is certainly in the middle of a ticket."""
        self._signal(pid, signal.SIGKILL)

    def freeze(self, order: str, pid: int, answer: Callable[[], None]) -> None:
        """Past its lease, until another runner has its ticket. On SQLite none may be able to take it."""
        reads, give_up = (
            self.world.reads[order],
            time.monotonic() + (20 if self.postgres else 3) * self.lease_seconds,
        )
        self._signal(pid, signal.SIGSTOP)
        answer()
        self._wait(lambda: self.world.reads[order] > reads or time.monotonic() > give_up)
        time.sleep(self.lease_seconds / 3)
        self._signal(pid, signal.SIGCONT)

    def poison(self, order: str, pid: int, answer: Callable[[], None]) -> None:
        self.tickets += 1
        self.callers.send(f"poison-{order}", "Where is order POISON?")

    def fail_source(self, order: str, pid: int, answer: Callable[[], None]) -> None:
        self.world.ledger_down = True
        answer()
        time.sleep(self._random.uniform(0.2, 0.5))
        self.world.ledger_down = False

    def restart_postgres(self, order: str, pid: int, answer: Callable[[], None]) -> None:
        self.postgres.stop()
        answer()
        time.sleep(self._random.uniform(0, 1.5 * self.lease_seconds))
        self.postgres.start()

    def stop_prefect(self, order: str, pid: int, answer: Callable[[], None]) -> None:
        self.prefect.stop()
        answer()
        time.sleep(self._random.uniform(5, 15))
        self.prefect.start()

    def _strike_all(self) -> None:
        faults, bodies = self._random.sample(self.faults, len(self.faults)), list(self._bodies())
        for position, fault in enumerate(faults):
            share = bodies[position :: len(faults)]
            targets = {order for _, order, _ in share[len(share) // 3 :]}
            caught, answered = self._ambush(targets)
            for external_id, _, body in share:
                self.callers.send(external_id, body)
            if not self._wait(lambda caught=caught: not caught.empty()):
                raise TimeoutError(f"The runners have stopped working. See {self.folder}/runners.log.")
            getattr(self, fault)(*caught.get(), answered.set)
            answered.set()

    def _ambush(self, orders: set[str]) -> tuple[SimpleQueue[tuple[str, int]], threading.Event]:
        """Catch the runners that read these orders, and keep them waiting until the event is set."""
        caught, answered = SimpleQueue[tuple[str, int]](), threading.Event()

        def hold(order: str, pid: int) -> None:
            if order in orders and not answered.is_set():
                caught.put((order, pid))
                answered.wait()

        self.world.on_read = hold
        return caught, answered

    def _bodies(self) -> Iterator[tuple[str, str, str]]:
        """One ticket in eight asks for a refund, and some of those for one that was asked for before."""
        refunds: list[str] = []
        for number in range(self.tickets):
            order = f"A{number}"
            if self._random.random() < 7 / 8:
                yield str(number), order, f"Where is order {order}?"
                continue
            refunds.append(refunds[-1] if refunds and self._random.random() < 0.3 else order)
            yield str(number), order, f"Please refund order {refunds[-1]}."

    def _signal(self, pid: int, number: signal.Signals) -> None:
        if any(process.pid == pid for process in self.fleet.processes):
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def _wait(self, condition: Callable[[], bool]) -> bool:
        """False if patience ran out."""
        deadline = time.monotonic() + self.patience_seconds
        while not condition():
            self.callers.check()
            if time.monotonic() > deadline:
                return False
            time.sleep(0.1)
        return True


def _is_settled(url: str) -> bool:
    time.sleep(0.5)
    with suppress(exc.OperationalError):
        return not query(url, _UNSETTLED)
    return False
