"""Runners as real processes, started again whenever they die."""

import multiprocessing
import os
import threading
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Self

from tests.support.programs import free_port

# Forking from a process that has done the imports makes a restart take a moment, not seconds.
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        __name__,
        "shortrein._exports",
        "shortrein.cli.app",
        "shortrein.cli.serve",
        "shortrein.channels.webhooks",
        "psycopg",
    ]
)


class Fleet:
    """Three runners. Each is `shortrein serve`, except that with a Prefect server one is the `drain` flow."""

    def __init__(self, env: dict[str, str], log: Path, *, fencing: bool) -> None:
        self.ports = [free_port() for _ in range(2 if "PREFECT_API_URL" in env else 3)]
        self.restarts = 0
        self._arguments = [(env, log, fencing, port) for port in [*self.ports, None][:3]]
        self._closing = threading.Event()
        self._supervisor = threading.Thread(target=self._supervise)

    def __enter__(self) -> Self:
        self.processes = [self._start(slot) for slot in range(3)]
        self._supervisor.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._supervisor.join()
        for process in self.processes:
            process.kill()
            process.join()

    def _start(self, slot: int) -> BaseProcess:
        process = _context.Process(target=_runner, args=self._arguments[slot])
        process.start()
        return process

    def _supervise(self) -> None:
        while not self._closing.wait(0.5):
            for slot, process in enumerate(self.processes):
                if not process.is_alive():
                    self.processes[slot] = self._start(slot)
                    self.restarts += 1


def _runner(env: dict[str, str], log: Path, fencing: bool, port: int | None) -> None:
    from shortrein.cli.app import main
    from shortrein.runtime import outbox
    from shortrein.store import queue

    os.environ.clear()
    os.environ.update(env, SHORTREIN_RUNNER__PROCESSES="1")  # the faults are aimed at these three
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), stream)
    # Or the run would end with minutes of waiting for a killed sender's messages.
    outbox.SEND_SECONDS = 3 * float(env["SHORTREIN_RUNNER__LEASE_SECONDS"])
    if not fencing:
        queue.fence_all = lambda connection, leases: {lease.key for lease in leases}
    if port:
        main(["serve", "--port", str(port)])
    else:
        import anyio

        from shortrein.deploy.flows import drain

        anyio.run(lambda: drain(slice_seconds=5))
