"""The desk's recorded tickets, each with what the desk decided before any person stepped in."""

from contextlib import closing
from dataclasses import dataclass

from sqlalchemy import Connection, exists, select

from shortrein.core.attempt import Attempt
from shortrein.core.errors import InputError
from shortrein.core.outcome import Outcome, Status
from shortrein.core.review import HELD_ANSWER, HELD_QUESTION
from shortrein.core.ticket import Ticket
from shortrein.desk.config import Config
from shortrein.lab.runs import Run
from shortrein.store.database import Database
from shortrein.store.judgements import judgements
from shortrein.store.schema.oversight import corrections, erasures
from shortrein.store.schema.reviews import actions
from shortrein.store.schema.tickets import tickets
from shortrein.store.tickets import AnyRow, outcome_of, ticket_of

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
        rows = connection.execute(_DECIDED.limit(max(latest, 0))).all()[::-1]
        judged: dict[str, bool] = {}
        for start in range(0, len(rows), _PAGE):
            judged |= judgements(connection, [row.id for row in rows[start : start + _PAGE]])
        if not rows:
            raise InputError("This desk has decided no tickets yet. Run some with `shortrein run FILE`.")
        return [_past(connection, row, judged.get(row.id)) for row in rows]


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
    elif attempt.draft and cause in (None, HELD_ANSWER, HELD_QUESTION):
        asked = cause == HELD_QUESTION or outcome.status is Status.ASKED
        first |= {"status": Status.ASKED if asked else Status.ANSWERED}
        first |= {"reply": attempt.draft.text, "citations": attempt.draft.citations}
    elif outcome.status is Status.IGNORED:
        return outcome
    return outcome.model_copy(update=first)
