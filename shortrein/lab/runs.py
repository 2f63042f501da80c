"""Deciding tickets dry. A decision is only returned: nothing is stored, sent or carried out."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import anyio

from shortrein.core.attempt import Attempt
from shortrein.core.errors import InputError
from shortrein.core.ids import new_id
from shortrein.core.journal import NoJournal
from shortrein.core.outcome import Outcome, Status
from shortrein.core.result import Result
from shortrein.core.ticket import Origin, Submission, Ticket
from shortrein.core.usage import ModelCall
from shortrein.core.verdict import Escalate
from shortrein.desk.loader import LoadedDesk
from shortrein.files.rows import BadRow, read_rows
from shortrein.lab.progress import gathered
from shortrein.lab.typed_files import validated
from shortrein.models.meter import Meter
from shortrein.pipeline.conclude import conclude
from shortrein.pipeline.decide import decide
from shortrein.pipeline.work import Work
from shortrein.runtime.settings import RunnerSettings
from shortrein.store.database import Database
from shortrein.telemetry.logs import log_failure
from shortrein.tools.tool import Tool


@dataclass(frozen=True)
class Run:
    outcome: Outcome
    attempt: Attempt | None = None
    """None for an outcome from another system."""
    cause: str | None = None
    answers: Sequence[tuple[Tool[Any, Any], Any, Result[Any]]] = ()

    @property
    def automatic(self) -> bool:
        return self.outcome.status is not Status.NEEDS_HUMAN

    @property
    def model_calls(self) -> list[ModelCall]:
        return self.attempt.model_calls if self.attempt else []

    @property
    def cost(self) -> float:
        return sum(call.cost for call in self.model_calls)

    @property
    def unanswered(self) -> str | None:
        """Why some job got no answer at all, as in an outage or at a spending cap."""
        answered = {call.job for call in self.model_calls if call.result not in ("failed", "skipped")}
        return next((call.reason for call in self.model_calls if call.job not in answered), None)

    @property
    def tools(self) -> list[str]:
        return sorted({call.tool for call in self.attempt.calls}) if self.attempt else []


def ticket_from(submission: Submission, name: str) -> Ticket:
    return Ticket(
        id=name,
        external_id=name,
        sender=submission.sender,
        subject=submission.subject,
        body=submission.body,
        origin=Origin(source="lab"),
        received_at=datetime.now(UTC),
    )


def on_tier(loaded: LoadedDesk, tier: str) -> LoadedDesk:
    """The desk with every model job on one tier, or on `none`."""
    if tier == "none":
        return replace(loaded, models=None)
    if loaded.models is None:
        raise InputError(f"This desk has no models, so no tier named {tier}. Set them under [models].")
    return replace(loaded, models=loaded.models.only(tier))


async def dry_runs(
    loaded: LoadedDesk, tickets: Sequence[Ticket], doing: str = "Deciding tickets"
) -> list[Run]:
    """Model calls are real, unless the desk replays a recording, and count against its spending caps."""
    seconds = loaded.config.section("runner", RunnerSettings).deadline_seconds
    with _meter(loaded) as meter:
        return await gathered(tickets, lambda ticket: _dry_run(loaded, ticket, meter, seconds), doing)


def read_outcomes(path: Path) -> dict[str, Run]:
    """Outcomes as `shortrein run --json` prints them, by `external_id`, or by `id` without one."""
    runs = {}
    for row in read_rows(path, ("status",)):
        if isinstance(row, BadRow):
            raise InputError(f"{row}.")
        cells = {key: cell for key, cell in row.cells.items() if key in Outcome.model_fields and cell != ""}
        name = cells.get("external_id") or cells.get("id")
        if name is None:
            raise InputError(f"{row.place}: there is no id to match it with its ticket.")
        runs[str(name)] = Run(validated({**cells, "id": str(name), "external_id": None}, Outcome, row.place))
    return runs


def write_outcomes(path: Path, runs: Sequence[Run]) -> None:
    lines = (run.outcome.model_dump_json(exclude={"external_id"}) + "\n" for run in runs)
    path.write_text("".join(lines), encoding="utf-8")


@contextmanager
def _meter(loaded: LoadedDesk) -> Iterator[Meter]:
    if loaded.models is None:
        yield Meter(None)
        return
    with closing(Database.open(loaded.config.database_url)) as database:
        yield Meter(database)


async def _dry_run(loaded: LoadedDesk, ticket: Ticket, meter: Meter, seconds: float) -> Run:
    # Under its own id, a past ticket's spending cap would already be used up.
    work = Work(loaded, ticket.model_copy(update={"id": new_id("lab")}), NoJournal(), meter=meter)
    try:
        with anyio.fail_after(seconds):
            verdict = await decide(work)
    except Exception as error:
        log_failure(f"Ticket {ticket.id} failed", error)
        verdict = Escalate("error", f"Deciding it raised {type(error).__name__}.")
    decision = conclude(work, verdict)
    outcome = decision.outcome.model_copy(update={"id": ticket.id})
    return Run(outcome, decision.attempt, decision.cause, work.broker.answers)
