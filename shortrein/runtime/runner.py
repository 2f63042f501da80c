"""The drain loop: claim tickets, work on them side by side, commit what is finished."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
from anyio.abc import TaskGroup

from shortrein.core.errors import UnavailableError
from shortrein.pipeline.work import StepRunner
from shortrein.runtime.acting import carry_out
from shortrein.runtime.committing import commit
from shortrein.runtime.courier import deliver
from shortrein.runtime.deciding import decision_for
from shortrein.runtime.service import Service
from shortrein.store import queue
from shortrein.store.decisions import Finished
from shortrein.store.queue import Lease
from shortrein.telemetry.logs import log, log_failure


class Runner:
    def __init__(self, service: Service, steps: StepRunner | None = None) -> None:
        self.completed = 0
        self._service = service
        self._database = service.database
        self._settings = service.settings
        self._steps = steps
        self._held: dict[tuple[str, int], Lease] = {}
        self._finished: list[Finished] = []
        self._alone = False

    async def drain(self, seconds: float = math.inf, *, until_idle: bool = False) -> None:
        """Claim tickets for `seconds`, then finish those in hand. If cancelled, give them back."""
        stop_at = anyio.current_time() + seconds
        async with self._holding() as group:
            while True:
                rings, claiming = self._service.work.rings, anyio.current_time() < stop_at
                try:
                    await self._commit()
                    for lease in await self._claim() if claiming else ():
                        group.start_soon(self._work_on, lease)
                except UnavailableError as error:
                    log.warning("%s", error)
                    await anyio.sleep(self._settings.poll_seconds)
                    continue
                if not self._held and (until_idle or not claiming):
                    return
                await self._service.work.wait(rings, self._settings.poll_seconds)

    async def run_one(self, ticket_id: str) -> None:
        """Do whatever this ticket is waiting for, unless another runner has it."""
        async with self._holding():
            lease = await self._database.write(queue.claim_ticket, ticket_id, self._settings.lease_seconds)
            if lease:
                self._hold([lease])
                await self._work_on(lease)
                await self._commit()

    @asynccontextmanager
    async def _holding(self) -> AsyncIterator[TaskGroup]:
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(self._renew)
                yield group
                group.cancel_scope.cancel()
        finally:
            with anyio.CancelScope(shield=True), suppress(UnavailableError):
                await self._commit()
                if self._held:
                    await self._database.write(queue.release, list(self._held.values()))

    async def _claim(self) -> list[Lease]:
        self._alone = self._alone and bool(self._held)
        free = self._settings.concurrency - len(self._held)
        if self._alone or not free:
            return []
        ready, orphans = await self._database.read(queue.waiting)
        seconds = self._settings.lease_seconds
        if orphans:
            orphan = None if self._held else await self._database.write(queue.claim_orphan, seconds)
            self._alone = orphan is not None
            return self._hold([orphan] if orphan else [])
        return self._hold(await self._database.write(queue.claim, free, seconds) if ready else [])

    async def _work_on(self, lease: Lease) -> None:
        try:
            if lease.acting:
                await carry_out(self._service, lease)
                self._let_go(lease)
            else:
                self._finished.append(Finished(lease, await decision_for(self._service, lease, self._steps)))
        except Exception as error:  # its lease will run out, and it will be tried again
            log_failure(f"Ticket {lease.ticket.id} was left unfinished", error)
            self._let_go(lease)
        self._service.work.ring()

    async def _commit(self) -> None:
        if batch := list(self._finished):
            await self._commit_together(batch)
            del self._finished[: len(batch)]
            for lease, _ in batch:
                self._let_go(lease)

    async def _commit_together(self, batch: list[Finished]) -> None:
        try:
            await self._database.write(commit, self._service, batch)
        except UnavailableError:
            raise
        except Exception as error:
            if len(batch) == 1:
                return log_failure(f"The outcome of {batch[0][0].ticket.id} could not be stored", error)
            for item in batch:
                await self._commit_together([item])

    async def _renew(self) -> None:
        while True:
            await anyio.sleep(self._settings.lease_seconds / 4)
            if self._held:
                with suppress(UnavailableError):
                    await self._database.write(
                        queue.renew, list(self._held.values()), self._settings.lease_seconds
                    )

    def _hold(self, leases: list[Lease]) -> list[Lease]:
        self._held.update({(lease.ticket.id, lease.token): lease for lease in leases})
        return leases

    def _let_go(self, lease: Lease) -> None:
        del self._held[lease.ticket.id, lease.token]
        self.completed += 1
        self._service.progress.ring()


@asynccontextmanager
async def running(service: Service) -> AsyncIterator[None]:
    """Drain the queue and deliver the outbox in the background, for as long as the block lasts."""
    failure = None
    async with anyio.create_task_group() as group:
        group.start_soon(Runner(service).drain)
        group.start_soon(deliver, service)
        try:
            yield
        except Exception as error:  # the caller's own error should not come back inside an exception group
            failure = error
        group.cancel_scope.cancel()
    if failure:
        raise failure
