"""Judges a run from the database's rows and the receivers' logs. It imports nothing from shortrein."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from sqlalchemy import NullPool, create_engine, text

# The statuses that one decision can lead to. Anything else took two.
_ONE_DECISION = [
    ["answered"],
    ["needs_human"],
    ["needs_approval", "resolved"],
    ["needs_approval", "needs_human"],
    ["needs_approval", "needs_human", "resolved"],  # an uncertain action whose receipt turned up later
]


@dataclass(frozen=True)
class Findings:
    endings: Counter[str]
    faults: dict[str, list[str]]
    """What went wrong, by kind. Empty if nothing did."""


def query(url: str, sql: str) -> list[Any]:
    with create_engine(url, poolclass=NullPool).connect() as connection:
        return list(connection.execute(text(sql)))


def check(
    url: str, accepted: dict[str, str], approved: set[str], events: list[Any], refunds: dict[str, list[str]]
) -> Findings:
    rows = query(url, "SELECT id, external_id, status, cause FROM tickets WHERE source = 'key:chaos'")
    status = {row.id: row.status for row in rows}
    told = defaultdict(list)
    for event in {event["key"]: event for event in events}.values():  # a message may repeat under its key
        told[event["id"]].append(event["status"])
    owner = dict(query(url, "SELECT key, ticket_id FROM actions"))
    refunded = {owner.get(key, key) for keys in refunds.values() for key in keys}

    faults = {
        "lost": [
            it for it in accepted.values() if status.get(it) not in ("answered", "needs_human", "resolved")
        ],
        "accepted twice": [row.id for row in rows if accepted.get(row.external_id) != row.id],
        "never reported": [row.id for row in rows if row.status not in told[row.id]],
        "decided twice": [
            it for it, said in told.items() if len(said) > 1 and sorted(said) not in _ONE_DECISION
        ],
        "refunded twice": [order for order, keys in refunds.items() if len(keys) > 1],
        "refunded unapproved": sorted(refunded - approved),
        "confirmed and not refunded": [
            it for it in status if status[it] == "resolved" and it not in refunded
        ],
    }
    endings = Counter(
        f"{row.status}: {row.cause}" if row.status == "needs_human" else row.status for row in rows
    )
    return Findings(endings, {kind: found for kind, found in faults.items() if found})
