"""More cores for `run` and `serve`: under a backlog they start extra runners, each a process of its own.

An extra runner shares nothing with its parent but the database, as one on another machine would. It tells the
parent what it has decided, so that waiters wake at once and /metrics counts it.
"""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn, Self

import anyio
from sqlalchemy import URL

from shortrein.core import memory
from shortrein.core.errors import ShortreinError, UnavailableError
from shortrein.desk.config import Config
from shortrein.runtime.notifier import relay
from shortrein.runtime.runner import Runner
from shortrein.runtime.service import Service
from shortrein.runtime.settings import RunnerSettings
from shortrein.store import events, queue
from shortrein.telemetry import metrics
from shortrein.telemetry.logs import log, log_to_stderr
from shortrein.telemetry.spans import flush_spans

BACKLOG = 100
"""Queued tickets for each extra process. One runner clears fewer before another could start."""
_MOST_BY_DEFAULT = 4
_BYTES_EACH = 512 * 2**20
_BUSY = 0.6
"""The share of a core from which it is the CPU that tickets wait for, and not a model or a source."""
_GLANCE_SECONDS, _IDLE_SECONDS, _RETRY_SECONDS = 0.25, 60, 300
CGROUP = Path("/sys/fs/cgroup")


def default_count() -> int:
    """As many as the cores and the memory allow, a container's limits included."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    counts = [_MOST_BY_DEFAULT, cores]
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        if len(quota := _limits(*files)) == 2:
            counts.append(quota[0] // quota[1])
    sizes = [*_limits("memory.max"), *_limits("memory/memory.limit_in_bytes")]
    with suppress(AttributeError, ValueError):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return max(min(*counts, *(size // _BYTES_EACH for size in sizes)), 1)


def _limits(*files: str) -> list[int]:
    """Where there is no limit, a file says `max` or -1."""
    with suppress(OSError):
        return [int(word) for file in files for word in (CGROUP / file).read_text().split() if word.isdigit()]
    return []


@dataclass
class Extra:
    """It loads the desk, and works once it is sent our bundle's hash. Ctrl-C reaches it only through us."""

    pid: int
    line: Connection
    status: int | None = None

    @classmethod
    def spawned(cls, config: Config, database_url: URL | None) -> Self:
        ours, theirs = Pipe()
        with theirs:
            pid = os.posix_spawn(
                sys.executable,
                [sys.executable, "-P", "-m", __name__],
                {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
                file_actions=[(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0)],
                setpgroup=0,
            )
            ours.send((config, database_url))
        return cls(pid, ours)

    @classmethod
    def forked(cls, config: Config, database_url: URL | None) -> Self:
        """It is spared our imports. Only for a process that has no threads, and has opened no desk."""
        ours, theirs = Pipe()
        sys.stdout.flush()
        if not (pid := os.fork()):
            ours.close()
            os.setpgid(0, 0)
            _be_extra(theirs, config, database_url)
        theirs.close()
        return cls(pid, ours)

    def has_ended(self) -> bool:
        if self.status is None and (waited := os.waitpid(self.pid, os.WNOHANG))[0]:
            self.status = os.waitstatus_to_exitcode(waited[1])
        return self.status is not None

    def kill(self) -> None:
        if not self.has_ended():
            os.kill(self.pid, signal.SIGKILL)
            self.status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        self.line.close()

    def stop(self) -> None:
        if not self.has_ended():
            os.kill(self.pid, signal.SIGTERM)


@contextmanager
def head_start(config: Config, database_url: URL | None, tickets: int) -> Iterator[list[Extra]]:
    """Enter it before opening the desk. The extra runners for so many tickets then load it while we do."""
    most = config.section("runner", RunnerSettings).processes or default_count()
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    extras = []
    try:
        with suppress(OSError):  # `spread` tries again, and says why not
            for _ in range(min(most - 1, tickets // BACKLOG) * can_fork):
                extras.append(Extra.forked(config, database_url))
        yield extras.copy()
    finally:
        for extra in extras:
            extra.kill()


async def spread(service: Service, ready: list[Extra] | None = None) -> None:
    """Runs until it is cancelled."""
    most = (service.settings.processes or default_count()) if os.name == "posix" else 1
    async with anyio.create_task_group() as group:
        for number in range(1, most):
            group.start_soon(_keep_place, service, number * BACKLOG, ready or [])


async def _keep_place(service: Service, backlog: int, ready: list[Extra]) -> None:
    while not service.stopping.is_set():
        used, started = time.process_time(), time.monotonic()
        await anyio.sleep(_GLANCE_SECONDS)
        is_busy = time.process_time() - used > _BUSY * (time.monotonic() - started)
        with suppress(UnavailableError):
            if (is_busy or service.settings.processes) and (
                await service.database.read(queue.depth, backlog) == backlog
            ):
                await _supervise(service, ready)


async def _supervise(service: Service, ready: list[Extra]) -> None:
    """Whatever becomes of the extra runner, this one goes on."""
    engine = service.database.engine
    stand_in = None if events.are_wanted(engine) else engine.url  # which mutes events
    try:
        extra = ready.pop() if ready else Extra.spawned(service.loaded.config, stand_in)
    except OSError as error:
        ending = f"could not start: {error}"
    else:
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(_stop_with_us, service, extra)
                await _follow(service, extra.line)
                group.cancel_scope.cancel()
            await _ended(extra)
        finally:
            extra.stop()
            with anyio.move_on_after(service.settings.grace_seconds + 1, shield=True):
                await _ended(extra)
            extra.kill()
        if not extra.status or service.stopping.is_set():
            return
        ending = f"ended with status {extra.status}"
    log.warning("An extra runner %s. Another may start in %d minutes.", ending, _RETRY_SECONDS // 60)
    await anyio.sleep(_RETRY_SECONDS)


async def _follow(service: Service, line: Connection) -> None:
    with suppress(EOFError, OSError):
        line.send(service.loaded.bundle.hash)
        while True:
            await anyio.wait_readable(line)
            metrics.count(line.recv())
            service.progress.ring(here_only=True)


async def _stop_with_us(service: Service, extra: Extra) -> None:
    """So that its time of grace runs beside ours, and not after it."""
    while not service.stopping.is_set():
        await anyio.sleep(_GLANCE_SECONDS)
    extra.stop()


async def _ended(extra: Extra) -> None:
    while not extra.has_ended():
        await anyio.sleep(0.01)


# The extra runner. It ends when it has been idle for a while, is told to, or its parent has gone.


def _be_extra(parent: Connection, config: Config, database_url: URL | None) -> NoReturn:
    """It never unwinds: a forked process would clear up what is its parent's."""
    status = 1
    try:
        os.dup2(2, 1)  # what a desk prints is no outcome
        status = _load_and_work(parent, config, database_url)
        flush_spans()
        sys.stdout.flush()
    except EOFError:
        status = 0
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


def _load_and_work(parent: Connection, config: Config, database_url: URL | None) -> int:
    try:
        service = Service.open(config, database_url)
    except ShortreinError as error:
        parent.recv()  # if the parent cannot load the desk either, it says so
        log.warning("%s", error)
        return 2
    if service.loaded.bundle.hash != parent.recv():
        log.warning("The desk has changed since it was started. Restart it to use more than one core.")
        return 1
    anyio.run(_work, service, parent)
    return 0


async def _work(service: Service, parent: Connection) -> None:
    def report(tallies: Sequence[metrics.Tally]) -> None:
        with suppress(OSError):
            parent.send(tallies)

    def stop() -> None:
        runner.stop()
        group.cancel_scope.deadline = min(
            group.cancel_scope.deadline, anyio.current_time() + service.settings.grace_seconds
        )

    async def when_told() -> None:
        with anyio.open_signal_receiver(signal.SIGTERM) as signals:
            async for _ in signals:
                stop()

    async def when_idle_or_orphaned() -> None:
        rings, busy_at = 0, anyio.current_time()
        while not parent.poll() and anyio.current_time() < busy_at + _IDLE_SECONDS:
            await anyio.sleep(_GLANCE_SECONDS)
            if runner.in_hand or rings != service.progress.news:
                rings, busy_at = service.progress.news, anyio.current_time()
                report([])  # for actions, which move a ticket on with no decision
        stop()

    runner = Runner(service, count=report)
    async with anyio.create_task_group() as group:
        group.start_soon(when_told)
        group.start_soon(when_idle_or_orphaned)
        group.start_soon(relay, service.database, {"work": service.work, "progress": service.progress})
        await runner.drain()
        group.cancel_scope.cancel()


if __name__ == "__main__":
    memory.tune()
    log_to_stderr()
    _line = Connection(0)
    _be_extra(_line, *_line.recv())
