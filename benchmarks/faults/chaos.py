"""One run: tickets go in a share at a time, and a fault strikes while each share is being worked."""

import math
import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from sqlalchemy import exc

from benchmarks.faults.callers import Callers
from benchmarks.faults.checker import Findings, check, query
from benchmarks.faults.disk import Disk
from benchmarks.faults.fleet import Fleet
from benchmarks.faults.world import World
from benchmarks.processes import cpu_seconds
from tests.support.postgres import Postgres
from tests.support.prefect_server import PrefectServer, isolated_env

_UNSETTLED = """
    SELECT id FROM tickets WHERE status IN ('queued', 'working', 'acting', 'needs_approval')
    UNION ALL SELECT key FROM outbox WHERE state = 'pending' LIMIT 1
"""
_BEHIND = """
    SELECT (SELECT count(*) FROM tickets WHERE status IN ('queued', 'working')),
        (SELECT count(*) FROM tickets WHERE status IN ('needs_approval', 'acting')),
        (SELECT count(*) FROM outbox WHERE state = 'pending')
"""
_BATCH = 50
_PROGRESS_SECONDS = 20


class Conversation(NamedTuple):
    order: str
    messages: tuple[str, ...]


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
    disk: Disk | None = None
    """The one that the database is on, if it is to be filled."""
    seconds: float = math.inf
    """After this long no further share goes in."""
    acting_one_in: int = 8
    """The share of conversations that ask for actions."""
    struck: Counter[str] = field(default_factory=Counter)

    def run(self) -> Findings:
        self._random = random.Random(self.seed)
        file = (self.disk.path if self.disk else self.folder) / "tickets.db"
        self._url = url = self.postgres.new_database() if self.postgres else f"sqlite:///{file}"
        self._started = self._reported = time.monotonic()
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
                self._wait(lambda: len(self.callers.accepted) >= self.callers.sent and _is_settled(url))
            return check(url, self.callers.accepted, self.callers.approved, self.world)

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

    def fill_disk(self, order: str, pid: int, answer: Callable[[], None]) -> None:
        """PostgreSQL stops if it cannot write its log, and is then started again."""
        with self.disk.full():
            answer()
            time.sleep(self._random.uniform(2, 4) * self.lease_seconds)
        time.sleep(1)
        if self.postgres and self.postgres.process.poll() is not None:
            self.postgres.start()

    def stop_prefect(self, order: str, pid: int, answer: Callable[[], None]) -> None:
        self.prefect.stop()
        answer()
        time.sleep(self._random.uniform(5, 15))
        self.prefect.start()

    def _strike_all(self) -> None:
        faults, talks = self._random.sample(self.faults, len(self.faults)), list(self._conversations())
        last_start = time.monotonic() + self.seconds
        for position, fault in enumerate(faults):
            if time.monotonic() > last_start:
                break
            share = talks[position :: len(faults)]
            caught, answered = self._ambush({talk.order for talk in share[len(share) // 3 :]})
            for start in range(0, len(share), _BATCH):
                self._send(share[start : start + _BATCH])
            if not self._wait(lambda caught=caught: not caught.empty()):
                raise TimeoutError(f"The runners have stopped working. See {self.folder}/runners.log.")
            getattr(self, fault)(*caught.get(), answered.set)
            answered.set()
            self.struck[fault] += 1

    def _send(self, talks: list[Conversation]) -> None:
        """Questions go in a batch, and the rest one by one."""
        questions = {order: messages[0] for order, messages in talks if messages[0].startswith("Where")}
        if questions:
            self.callers.send_together(questions)
        for order, messages in talks:
            if order not in questions:
                self.callers.send(order, *messages)

    def _ambush(self, orders: set[str]) -> tuple[SimpleQueue[tuple[str, int]], threading.Event]:
        """Catch the runners that read these orders, and keep them waiting until the event is set."""
        caught, answered = SimpleQueue[tuple[str, int]](), threading.Event()

        def hold(order: str, pid: int) -> None:
            if order in orders and not answered.is_set():
                caught.put((order, pid))
                answered.wait()

        self.world.on_read = hold
        return caught, answered

    def _conversations(self) -> Iterator[Conversation]:
        """Some ask for actions, and some of those for an order that was asked about before."""
        count, last = 0, ""
        while count < self.tickets:
            order = f"A{count}"
            messages: tuple[str, ...] = (f"Where is order {order}?",)
            if self._random.random() < 1 / self.acting_one_in:
                last = last if last and self._random.random() < 0.3 else order
                choices = [
                    (f"Please refund order {last}.",),
                    (f"Please replace order {last}.",),
                    (f"Please cancel order {last}.",),
                    ("Please refund my order.", f"It is {last}."),
                    (f"Please cancel order {last}.", "Never mind."),
                ]
                messages = self._random.choice(choices)[: self.tickets - count]
            count += len(messages)
            yield Conversation(order, messages)

    def _signal(self, pid: int, number: signal.Signals) -> None:
        if any(process.pid == pid for process in self.fleet.processes):
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def _wait(self, condition: Callable[[], bool]) -> bool:
        """False if patience ran out."""
        deadline = time.monotonic() + self.patience_seconds
        while not condition():
            self.callers.check()
            if time.monotonic() > self._reported + _PROGRESS_SECONDS:
                self._report()
            if time.monotonic() > deadline:
                return False
            time.sleep(0.1)
        return True

    def _report(self) -> None:
        self._reported = time.monotonic()
        with suppress(exc.OperationalError):
            [(undecided, waiting, unsent)] = query(self._url, _BEHIND)
            print(
                f"  {self._reported - self._started:4.0f} s: {len(self.callers.accepted):,} accepted, "
                f"{self.struck.total()} of {len(self.faults)} faults; {undecided:,} undecided, "
                f"{waiting:,} to approve or do, {unsent:,} in the outbox; "
                f"{cpu_seconds(os.getpid()):.0f} s of CPU",
                file=sys.stderr,
                flush=True,
            )


def _is_settled(url: str) -> bool:
    time.sleep(0.5)
    with suppress(exc.OperationalError):
        return not query(url, _UNSETTLED)
    return False
