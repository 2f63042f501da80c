"""The index of decided tickets' words: what the customer wrote, what it was about, and what we said."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Select,
    Text,
    and_,
    bindparam,
    column,
    delete,
    func,
    or_,
    select,
    table,
    text,
)
from sqlalchemy.dialects import postgresql, sqlite

from shortrein.core.attempt import Attempt
from shortrein.core.outcome import Outcome
from shortrein.core.status import Status
from shortrein.core.ticket import Ticket
from shortrein.store.reviews import Opening
from shortrein.store.schema import search, tickets

MOST_WORDS = 2_000
"""Different words of one ticket, at each change."""
MOST_UNDECIDED = 4_000
"""Tickets that are not in the index yet are read one by one, up to this many."""

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]{1,40}")
"""Chinese and Japanese have no spaces, so each of their characters is a word."""
_NUMBER = re.compile(r"\d{4,40}")
_SHORTEST_PREFIX = 3
_UNDECIDED = tickets.c.status.in_([Status.QUEUED, Status.WORKING])
_IN_QUEUE = {True: "§urgent", False: "§ordinary"}
"""A word that a ticket has while its review is open. Nobody can write it, or search for it."""


def add(connection: Connection, changes: Sequence[tuple[Ticket, Opening, Attempt | None]]) -> None:
    """A ticket keeps the words that it had, so an earlier reply is still found."""
    rows = []
    for ticket, opening, attempt in changes:
        words = _words(" ".join(_texts(ticket, opening.outcome, attempt)))
        if opening.outcome.status in (Status.NEEDS_APPROVAL, Status.NEEDS_HUMAN):
            words += f" {_IN_QUEUE[opening.urgent]}"
        rows.append({"ticket_id": ticket.id, "new": words})
    connection.execute(_upsert(connection.dialect.name), rows)


def matching(connection: Connection, query: str, most: int) -> list[int] | None:
    """The positions of tickets that have every word, or a word that starts so. None if there are more."""
    waiting = select(tickets.c.seq).where(_UNDECIDED).limit(MOST_UNDECIDED).correlate(None)
    undecided = select(tickets.c.seq).where(tickets.c.seq.in_(waiting), *_written(query))
    found = list(connection.scalars(_indexed(connection, query).limit(most + 1)))
    return None if len(found) > most else [*found, *connection.scalars(undecided)]


def matching_in_queue(connection: Connection, query: str, most: int, *, urgent: bool) -> list[int] | None:
    """As `matching`, among the tickets that have an open review of this urgency."""
    found = list(connection.scalars(_indexed(connection, query, _IN_QUEUE[urgent]).limit(most + 1)))
    return None if len(found) > most else found


def matches(query: str) -> ColumnElement[bool]:
    """The same test, for one ticket at a time. It finds a common word sooner than the index does."""
    spaced = " " + search.c.words + " "
    tests = [spaced.contains(f" {word}{'' if is_prefix else ' '}") for word, is_prefix in _asked(query)]
    indexed = select(and_(*tests)).where(search.c.seq == tickets.c.seq).scalar_subquery()
    return or_(indexed, and_(_UNDECIDED, *_written(query)))


def _asked(query: str) -> list[tuple[str, bool]]:
    return [(word, len(word) >= _SHORTEST_PREFIX) for word in _WORD.findall(query.casefold())[:8]]


def _written(query: str) -> list[ColumnElement[bool]]:
    texts = tickets.c["subject", "body", "sender"]
    return [or_(*(it.icontains(word, autoescape=True) for it in texts)) for word in query.split()[:8]]


def _indexed(connection: Connection, query: str, *marks: str) -> Select[int]:
    words = _asked(query)
    if not words:
        return select(search.c.seq).where(search.c.seq.is_(None))
    words += [(mark, False) for mark in marks]
    if connection.dialect.name == "sqlite":
        wanted = " ".join(f'"{word}"{"*" * is_prefix}' for word, is_prefix in words)
        index = table("search_index", column("rowid"), column("search_index"))
        return select(index.c.rowid).where(index.c.search_index.match(wanted))
    wanted = " & ".join(f"'{word}'{':*' * is_prefix}" for word, is_prefix in words)
    # The subquery hides the words from the planner, which would read the table for a common one.
    holds = text("array_to_tsvector(string_to_array(words, ' ')) @@ (SELECT CAST(:wanted AS tsquery))")
    return select(search.c.seq).where(holds.bindparams(wanted=wanted))


def erase(connection: Connection, ticket_ids: Collection[str]) -> None:
    theirs = select(tickets.c.seq).where(tickets.c.id.in_(ticket_ids))
    connection.execute(delete(search).where(search.c.seq.in_(theirs)))


def purge(connection: Connection) -> None:
    """SQLite only marks a word as deleted, until its index is merged."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("INSERT INTO search_index (search_index) VALUES ('optimize')")


def _texts(ticket: Ticket, outcome: Outcome, attempt: Attempt | None) -> Iterator[str]:
    yield from (outcome.reply or "", outcome.reason, ticket.sender, ticket.external_id or "")
    yield from (str(value) for task in outcome.plan for value in task.args.values())
    if attempt:
        drafts = [attempt.draft, *(proposal.confirmation for proposal in attempt.proposals)]
        yield from (attempt.customer or "", *(draft.greeting for draft in drafts if draft))
    yield from (ticket.subject, ticket.body)


def _words(written: str) -> str:
    """The digits of an id are a word too, since people leave out its letters."""
    folded = written.casefold()
    return " ".join([*dict.fromkeys([*_NUMBER.findall(folded), *_WORD.findall(folded)])][:MOST_WORDS]) or "-"


@cache
def _upsert(dialect: str) -> Executable:
    seq = select(tickets.c.seq).where(tickets.c.id == bindparam("ticket_id")).scalar_subquery()
    insert = (sqlite.insert if dialect == "sqlite" else postgresql.insert)(search)
    kept: ColumnElement[str] = search.c.words
    for mark in _IN_QUEUE.values():
        kept = func.replace(kept, f" {mark}", "", type_=Text)
    return insert.values(seq=seq, words=bindparam("new")).on_conflict_do_update(
        index_elements=["seq"], set_={"words": kept + " " + insert.excluded.words}
    )
