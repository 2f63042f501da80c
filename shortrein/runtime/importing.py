"""Deciding the tickets in files, a chunk at a time, so that memory does not grow with the files."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from anyio.to_thread import run_sync

from shortrein.channels.arrival import Admitted, admit_all
from shortrein.channels.exports import Entry
from shortrein.core.outcome import Outcome
from shortrein.core.ticket import Submission
from shortrein.files.grid import BadRow
from shortrein.runtime.runner import Loop, running
from shortrein.runtime.service import Service
from shortrein.store import tickets

CHUNK_TICKETS = 250
CHUNK_BYTES = 16 * 1024 * 1024
_WATCHED = 50
"""Outcomes that are awaited, and then reported, together."""


@dataclass(frozen=True)
class Imported:
    place: str
    submission: Submission
    outcome: Outcome
    repeat: bool
    shares_its_id: bool


async def import_tickets(
    service: Service, entries: Iterator[Entry], report: Callable[[Imported | BadRow], None], *also: Loop
) -> None:
    """Reports every entry, in order. It delivers nothing, not even what others have left in the outbox."""
    async with running(replace(service, channels={}), *also):
        current = await _accept(service, entries)
        while current:
            following = await _accept(service, entries)  # so that the runner never waits for us
            for start in range(0, len(current), _WATCHED):
                for result in await _decided(service, current[start : start + _WATCHED]):
                    report(result)
            current = following


async def _decided(service: Service, accepted: list[Imported | BadRow]) -> list[Imported | BadRow]:
    ids = [one.outcome.id for one in accepted if isinstance(one, Imported)]
    rings = service.progress.rings
    while await service.database.read(tickets.any_in_motion, ids):
        await service.progress.wait(rings, service.settings.poll_seconds)
        rings = service.progress.rings
    outcomes = iter(await service.settled(ids, math.inf))
    return [replace(one, outcome=next(outcomes)) if isinstance(one, Imported) else one for one in accepted]


async def _accept(service: Service, entries: Iterator[Entry]) -> list[Imported | BadRow]:
    chunk = await run_sync(_next_chunk, entries)
    arrivals = [entry[1] for entry in chunk if not isinstance(entry, BadRow)]
    results = iter(await service.database.write(admit_all, arrivals) if arrivals else ())
    service.work.ring()
    accepted: list[Imported | BadRow] = []
    for entry in chunk:
        if isinstance(entry, BadRow):
            accepted.append(entry)
        elif isinstance(result := next(results), Admitted):
            place, submission = entry[0], entry[1].submission
            accepted.append(Imported(place, submission, result.outcome, result.repeat, result.shares_its_id))
        else:
            accepted.append(BadRow(entry[0], str(result)))
    return accepted


def _next_chunk(entries: Iterator[Entry]) -> list[Entry]:
    chunk, size = [], 0
    for entry in entries:
        chunk.append(entry)
        size += 0 if isinstance(entry, BadRow) else len(entry[1].raw or entry[1].submission.body)
        if len(chunk) == CHUNK_TICKETS or size > CHUNK_BYTES:
            break
    return chunk
