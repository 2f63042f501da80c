"""shortrein run"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import anyio
from sqlalchemy import Connection

from shortrein.cli.options import AsJson, DeskFolder
from shortrein.cli.output import notice, print_json, show_outcome
from shortrein.core.errors import ConflictError, InputError
from shortrein.core.outcome import Outcome
from shortrein.core.ticket import Origin, Submission
from shortrein.desk.config import Config
from shortrein.files.rows import BadRow
from shortrein.files.tickets import read_tickets
from shortrein.runtime.runner import running
from shortrein.runtime.service import Service
from shortrein.store import intake

CHUNK = 250

Entry = tuple[str, Submission] | BadRow


def run(*files: Path, desk: DeskFolder = None, json: AsJson = False) -> int:
    """Process the tickets in files, and print their outcomes in the same order.

    Parameters
    ----------
    files
        CSV, TSV, JSON or JSON Lines, with `from` and `body`.
    """
    if not files:
        raise InputError("Name at least one file of tickets.")
    readers = [(file, read_tickets(file)) for file in files]
    service = Service.open(Config.find(desk))

    def report(outcome: Outcome, submission: Submission) -> None:
        print_json(outcome.model_dump(mode="json")) if json else show_outcome(outcome, submission.body)

    counts = anyio.run(process, service, readers, report)
    notice(
        ", ".join(f"{count} {status}" for status, count in counts.most_common()) or "There were no tickets."
    )
    return 1 if counts["refused"] else 0


async def process(
    service: Service,
    readers: Sequence[tuple[Path, Iterator[Entry]]],
    report: Callable[[Outcome, Submission], None],
) -> Counter[str]:
    counts: Counter[str] = Counter()
    async with running(service):
        for file, entries in readers:
            while chunk := list(islice(entries, CHUNK)):
                accepted, refused = await service.database.write(
                    _accept, chunk, Origin(source=f"file:{file.name}")
                )
                service.work.ring()
                for row in refused:
                    notice(f"Refused {row}")
                    counts["refused"] += 1
                outcomes = await service.settled([ticket_id for ticket_id, _ in accepted], math.inf)
                for outcome, (_, submission) in zip(outcomes, accepted, strict=True):
                    report(outcome, submission)
                    counts[outcome.status] += 1
    return counts


def _accept(
    connection: Connection, chunk: list[Entry], origin: Origin
) -> tuple[list[tuple[str, Submission]], list[BadRow]]:
    accepted, refused = [], []
    for entry in chunk:
        if isinstance(entry, BadRow):
            refused.append(entry)
            continue
        place, submission = entry
        try:
            accepted.append((intake.accept(connection, submission, origin).outcome.id, submission))
        except (ConflictError, InputError) as error:
            refused.append(BadRow(place, str(error)))
    return accepted, refused
