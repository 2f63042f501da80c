"""Deciding tickets dry, from files or from the desk's record. Nothing is stored, sent or carried out."""

import sys
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import anyio
from rich.console import Console
from rich.progress import track
from sqlalchemy import Connection, exists, make_url, select

from shortrein.core.action import Refused
from shortrein.core.attempt import Attempt, Decision, ModelCall, NoJournal
from shortrein.core.errors import InputError
from shortrein.core.evidence import Result
from shortrein.core.outcome import Outcome
from shortrein.core.reading import Reading, RequestData
from shortrein.core.status import Cause, Status
from shortrein.core.ticket import Origin, Submission, Ticket
from shortrein.core.values import new_id
from shortrein.core.verdict import Escalate
from shortrein.desk.config import Config
from shortrein.desk.definition import Case
from shortrein.desk.loader import LoadedDesk
from shortrein.dialogue.dialogue import Understood
from shortrein.files.grid import BadRow
from shortrein.files.rows import read_rows
from shortrein.lab.settings import validated
from shortrein.llm.session import CostLimiter
from shortrein.pipeline.context import RunContext, StepRunner
from shortrein.pipeline.decide import conclude, decide
from shortrein.runtime.runner import commit
from shortrein.runtime.service import Service
from shortrein.runtime.settings import ReviewSettings, RunnerSettings
from shortrein.sources.sql.writer import NO_REHEARSAL, Changed, SqlExecutor
from shortrein.store import intake, queue
from shortrein.store.corrections import judgements
from shortrein.store.database import Database
from shortrein.store.decisions import Finished
from shortrein.store.schema import actions, corrections, erasures, tickets
from shortrein.store.tickets import AnyRow, outcome_of, ticket_of
from shortrein.store.tickets import outcomes as stored_outcomes
from shortrein.telemetry.logs import log_failure
from shortrein.tools.tool import Tool
from shortrein.tools.toolbox import Toolbox

# Progress on standard error: a bar in a terminal, and a line now and then in a log.


T = TypeVar("T")
R = TypeVar("R")

SECONDS_TO_FIRST_LINE = 3
AT_ONCE = 4
_SUMMED = ("calls", "evidence", "model_calls")


def tracked(items: Sequence[T], doing: str) -> Iterator[T]:
    if sys.stderr.isatty():
        yield from track(items, doing, console=Console(stderr=True), transient=True)
        return
    last_line, seconds = time.monotonic(), SECONDS_TO_FIRST_LINE
    for done, item in enumerate(items):
        if time.monotonic() - last_line >= seconds:
            print(f"{doing}: {done:,} of {len(items):,}", file=sys.stderr)
            last_line, seconds = time.monotonic(), min(2 * seconds, 60)
        yield item


async def gathered(items: Sequence[T], work: Callable[[T], Awaitable[R]], doing: str) -> list[R]:
    """`work` on every item, a few at a time, since most of it is waiting for a model or a source."""
    results: dict[int, R] = {}
    waiting = enumerate(tracked(items, doing))

    async def take_turns() -> None:
        for position, item in waiting:
            results[position] = await work(item)

    try:
        async with anyio.create_task_group() as group:
            for _ in range(AT_ONCE):
                group.start_soon(take_turns)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [results[position] for position in range(len(items))]


# Deciding tickets dry. A decision is only returned: nothing is stored, sent or carried out.


@dataclass(frozen=True)
class Run:
    outcome: Outcome
    attempt: Attempt | None = None
    """None for an outcome from another system."""
    cause: str | None = None
    answers: Sequence[tuple[Tool[Any, Any], Any, Result[Any]]] = ()
    turns: int = 1
    """How many messages the customer sent."""
    changed: Changed | Refused | None = None
    """What its actions would make of the customer's rows, if they were rehearsed."""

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


class Script(Ticket):
    """A first message, and what its customer writes later."""

    answers: tuple[str, ...] = ()
    """Each is sent, in turn, when the desk asks a question."""
    then: tuple[str, ...] = ()
    """Each is sent, in turn, when there is no question to answer."""
    rehearsed: bool = False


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


def reading_as(loaded: LoadedDesk, requests: Mapping[str | None, Sequence[RequestData]]) -> LoadedDesk:
    """The desk with these tickets' requests, by `external_id`, supplied in place of its reader's."""

    async def understand(case: Case, tools: Toolbox) -> Any:
        if not (case.known_customer and (supplied := requests.get(case.ticket.external_id))):
            return await loaded.desk.understand(case, tools)
        return Understood(Reading(reader="reviewer", requests=tuple(supplied)), case.text)

    return replace(loaded, desk=replace(loaded.desk, understand=understand))


async def dry_runs(
    loaded: LoadedDesk,
    tickets: Sequence[Ticket],
    doing: str = "Deciding tickets",
    steps: StepRunner | None = None,
) -> list[Run]:
    """Model calls are real, unless the desk replays a recording, and count against its spending caps."""
    seconds = loaded.config.section("runner", RunnerSettings).deadline_seconds
    with _limiter(loaded) as limiter:

        def run(ticket: Ticket) -> Awaitable[Run]:
            if isinstance(ticket, Script):
                return _conversation(loaded, ticket, limiter, seconds)
            return _dry_run(loaded, ticket, limiter, seconds, steps)

        return await gathered(tickets, run, doing)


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
def _limiter(loaded: LoadedDesk) -> Iterator[CostLimiter]:
    if loaded.models is None:
        yield CostLimiter(None)
        return
    with closing(Database.open(loaded.config.database_url)) as database:
        yield CostLimiter(database)


async def _dry_run(
    loaded: LoadedDesk, ticket: Ticket, limiter: CostLimiter, seconds: float, steps: StepRunner | None = None
) -> Run:
    # Under its own id, a past ticket's spending cap would already be used up.
    work = RunContext(
        loaded, ticket.model_copy(update={"id": new_id("lab")}), NoJournal(), steps, limiter=limiter
    )
    try:
        with anyio.fail_after(seconds):
            verdict = await decide(work)
    except Exception as error:
        log_failure(f"Ticket {ticket.id} failed", error)
        verdict = Escalate(Cause.ERROR, f"Deciding it raised {type(error).__name__}.")
    decision = conclude(work, verdict)
    outcome = decision.outcome.model_copy(update={"id": ticket.id})
    return Run(outcome, decision.attempt, decision.cause, work.broker.answers)


async def _conversation(loaded: LoadedDesk, script: Ticket, limiter: CostLimiter, seconds: float) -> Run:
    """On a database of its own, where a later message replaces or withdraws a proposal as it would live."""
    assert isinstance(script, Script)
    answers, then, runs, outcomes = list(script.answers), list(script.then), list[Run](), list[Outcome]()
    with (
        TemporaryDirectory() as scratch,
        closing(Database.open(make_url(f"sqlite:///{scratch}/lab.db"))) as own,
    ):
        review = ReviewSettings(max_questions=ReviewSettings.of(loaded).max_questions)
        service = Service(loaded, own, RunnerSettings(), review)
        words: Submission | None = Submission(sender=script.sender, subject=script.subject, body=script.body)
        while words:
            accepted = await own.write(intake.accept, words, script.origin)
            lease = await own.write(queue.claim_ticket, accepted.outcome.id, 2 * seconds)
            assert lease is not None
            runs.append(run := await _dry_run(loaded, lease.ticket, limiter, seconds))
            decision = Decision(run.outcome, run.attempt or Attempt(), run.cause)
            await own.write(commit, service, [Finished(lease, decision)])
            outcomes = await own.read(stored_outcomes, [it.outcome.id for it in runs])
            lines = answers if answers and outcomes[-1].status is Status.ASKED else then
            reply = {"sender": script.sender, "in_reply_to": lease.ticket.id}
            words = Submission.model_validate({**reply, "body": lines.pop(0)}) if lines else None
    run = _as_one(script, runs, outcomes)
    if not script.rehearsed:
        return run
    if not isinstance(executor := loaded.desk.executor, SqlExecutor):
        raise InputError(f"This desk writes to no SQL database. {NO_REHEARSAL}")
    customer = next((it.attempt.customer for it in runs if it.attempt and it.attempt.customer), "")
    standing = run.outcome.actions
    changed = await anyio.to_thread.run_sync(executor.rehearse, standing, customer) if standing else {}
    return replace(run, changed=changed)


def _as_one(script: Script, runs: Sequence[Run], outcomes: Sequence[Outcome]) -> Run:
    """Where a conversation stands at its end: with every action that still waits for approval."""
    last, attempts = runs[-1], [run.attempt or Attempt() for run in runs]
    standing = tuple(action for it in outcomes if it.status is Status.NEEDS_APPROVAL for action in it.actions)
    status = outcomes[-1].status
    if status is not Status.NEEDS_HUMAN and (standing or last.cause == Cause.WITHDRAWAL):
        status = Status.NEEDS_APPROVAL if standing else Status.RESOLVED
    outcome = outcomes[-1].model_copy(update={"id": script.id, "status": status, "actions": standing})
    summed = {name: [it for each in attempts for it in getattr(each, name)] for name in _SUMMED}
    answers = [answer for run in runs for answer in run.answers]
    return Run(outcome, attempts[-1].model_copy(update=summed), last.cause, answers, len(runs))


# The desk's recorded tickets, each with what the desk decided before any person stepped in.


LATEST = 1000
_PAGE = 500

_acted = tickets.alias("acted")
_ACTED_ON_SINCE = exists().where(
    actions.c.ticket_id == _acted.c.id,
    _acted.c.sender == tickets.c.sender,
    actions.c.receipt.is_not(None),
    actions.c.updated_at >= tickets.c.decided_at,
)
_DECIDED = (
    select(tickets, corrections.c.predicted, corrections.c.category.label("corrected"))
    .add_columns(_ACTED_ON_SINCE.label("acted_on_since"))
    .outerjoin_from(tickets, corrections)
    .where(tickets.c.attempt.is_not(None), ~exists().where(erasures.c.ticket_id == tickets.c.id))
    .order_by(tickets.c.seq.desc())
)


@dataclass(frozen=True)
class Past:
    ticket: Ticket
    run: Run
    right: bool | None
    """As people judged it, if they did."""
    routed: str | None
    """The category that the desk first chose."""
    category: str | None
    """The category after any correction."""
    acted_on_since: bool
    """Whether an action has changed this customer's records since."""


def read_history(config: Config, latest: int = LATEST) -> list[Past]:
    """Oldest first, without erased tickets."""
    with closing(Database.open(config.database_url)) as database, database.reading() as connection:
        if history := list(history_in(connection, latest)):
            return history
    raise InputError("This desk has decided no tickets yet. Run some with `shortrein run FILE`.")


def history_in(connection: Connection, latest: int) -> Iterator[Past]:
    rows = connection.execute(_DECIDED.limit(max(latest, 0))).all()[::-1]
    judged: dict[str, bool] = {}
    for start in range(0, len(rows), _PAGE):
        judged |= judgements(connection, [row.id for row in rows[start : start + _PAGE]])
    return (_past(connection, row, judged.get(row.id)) for row in rows)


def _past(connection: Connection, row: AnyRow, right: bool | None) -> Past:
    attempt = Attempt.model_validate_json(row.attempt)
    return Past(
        ticket_of(connection, row),
        Run(_as_decided(outcome_of(row), attempt, row.cause), attempt, row.cause),
        right,
        row.predicted or row.category,
        row.corrected or row.category,
        bool(row.acted_on_since),
    )


def _as_decided(outcome: Outcome, attempt: Attempt, cause: str | None) -> Outcome:
    """A review replaces a ticket's outcome, but not its attempt."""
    first: dict[str, object] = {"status": Status.NEEDS_HUMAN, "reply": None, "actions": (), "citations": ()}
    if attempt.proposals:
        first |= {"status": Status.NEEDS_APPROVAL, "actions": tuple(p.action for p in attempt.proposals)}
    elif attempt.draft and cause in (None, Cause.HELD_ANSWER, Cause.HELD_QUESTION):
        asked = cause == Cause.HELD_QUESTION or outcome.status is Status.ASKED
        first |= {"status": Status.ASKED if asked else Status.ANSWERED}
        first |= {"reply": attempt.draft.text, "citations": attempt.draft.citations}
    elif outcome.status is Status.IGNORED or (outcome.status is Status.RESOLVED and cause is None):
        return outcome
    return outcome.model_copy(update=first)
