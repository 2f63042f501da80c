"""Judges a run from the database's rows and the receivers' logs. It imports nothing from shortrein."""

import json
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from typing import Any

from sqlalchemy import NullPool, create_engine, text

from benchmarks.faults.world import World

# The statuses that one decision can lead to. Anything else took two.
_ONE_DECISION = [
    ["answered"],
    ["asked"],
    ["needs_human"],
    ["needs_approval", "resolved"],
    ["needs_approval", "needs_human"],
    ["needs_approval", "needs_human", "resolved"],  # an uncertain action whose receipt turned up later
]
_SETTLED = ("answered", "asked", "needs_human", "resolved")
_TICKETS = """
    SELECT id, external_id, conversation, in_reply_to, status, cause, decided_at,
        CASE WHEN status = 'resolved' THEN outcome END AS outcome
    FROM tickets WHERE source = 'key:chaos'
"""


@dataclass(frozen=True)
class Findings:
    endings: Counter[str]
    faults: dict[str, list[str]]
    """What went wrong, by kind. Empty if nothing did."""


def query(url: str, sql: str) -> list[Any]:
    with create_engine(url, poolclass=NullPool).connect() as connection:
        return list(connection.execute(text(sql)))


def check(url: str, accepted: dict[str, str], approved: set[str], world: World) -> Findings:
    rows = {row.id: row for row in query(url, _TICKETS)}
    told = defaultdict(list)
    for event in {event["key"]: event for event in world.events}.values():  # it may repeat under its key
        told[event["id"]].append(event["status"])
    for (ticket_id,) in query(url, "SELECT ticket_id FROM reviews WHERE cause = 'wrote_again'"):
        with suppress(ValueError):  # a later message sent it back, to be approved again
            told[ticket_id].remove("needs_approval")
    first_tries = dict(query(url, "SELECT key, seq FROM outbox WHERE attempts = 1"))
    heard = defaultdict(list)
    for event in world.events:
        if event["key"] in first_tries:
            heard[rows[event["id"]].conversation].append(first_tries[event["key"]])
    owner = dict(query(url, "SELECT key, ticket_id FROM actions"))
    done = Counter(owner.get(key, key) for key in world.keys)
    settled = {it for it, row in rows.items() if row.status in _SETTLED}
    follow_ups = [(rows[row.in_reply_to], row) for row in rows.values() if row.in_reply_to]

    faults = {
        "lost": [it for it in accepted.values() if it not in settled],
        "accepted twice": [it for it, row in rows.items() if accepted.get(row.external_id) != it],
        "never reported": [it for it, row in rows.items() if row.status not in told[it]],
        "reported out of order": [it for it, places in heard.items() if places != sorted(set(places))],
        "decided twice": [
            it for it, said in told.items() if len(said) > 1 and sorted(said) not in _ONE_DECISION
        ],
        "decided out of turn": [
            later.id for first, later in follow_ups if (later.decided_at or inf) < (first.decided_at or 0)
        ],
        "done twice": [
            order for made in (world.refunds, world.cancellations) for order in made if len(made[order]) > 1
        ],
        "done unapproved": sorted(done.keys() - approved),
        "done after it was withdrawn": [
            first.id for first, later in follow_ups if later.status == "answered" and done[first.id]
        ],
        "not done as confirmed": [
            it
            for it, row in rows.items()
            if row.status == "resolved" and done[it] != len(json.loads(row.outcome)["actions"])
        ],
    }
    endings = Counter(
        f"{row.status}: {row.cause}" if row.status == "needs_human" else row.status for row in rows.values()
    )
    return Findings(endings, {kind: found for kind, found in faults.items() if found})
