"""The registered rollback rule at work. A demotion is a switch in the database, so every runner sees it."""

from datetime import datetime

from sqlalchemy import Connection, func, select

from shortrein.core.attempt import Attempt
from shortrein.core.rates import Rate
from shortrein.core.review import SYSTEM
from shortrein.core.usage import Advice
from shortrein.escalation.ledger import Ledger
from shortrein.store import switches
from shortrein.store.database import Database
from shortrein.store.judgements import judgements
from shortrein.store.schema.tickets import tickets
from shortrein.telemetry.logs import log

LOOK_BACK = 20_000
"""How many tickets are searched for those that the rule saw."""


def advice_given(
    connection: Connection, rule_id: str, since: datetime, limit: int
) -> dict[str, list[Advice]]:
    """By ticket, for the latest tickets that the rule saw."""
    recent = tickets.c.seq > select(func.max(tickets.c.seq)).scalar_subquery() - LOOK_BACK
    query = select(tickets.c.id, tickets.c.attempt).where(
        recent, tickets.c.decided_at >= since.timestamp(), tickets.c.attempt.contains(rule_id)
    )
    given = {}
    for ticket_id, attempt in connection.execute(query.order_by(tickets.c.seq.desc()).limit(limit)):
        calls = Attempt.model_validate_json(attempt).model_calls
        given[ticket_id] = [call.advice for call in calls if call.advice and call.advice.rule == rule_id]
    return given


def demotion(database: Database, ledger: Ledger) -> str | None:
    """Why an active rule is demoted, if it is. A regression found here demotes it."""
    with database.reading() as connection:
        if earlier := switches.turned_on(connection).get(_switch(ledger)):
            return earlier
        reason = _regression(connection, ledger)
    if reason:
        log.warning("The learned escalation rule is demoted: %s.", reason)
        return demote(database, ledger, f"{SYSTEM}, since {reason}")
    return None


def demote(database: Database, ledger: Ledger, by: str) -> str:
    with database.writing() as connection:
        switches.turn(connection, _switch(ledger), True, by)
    return by


def _switch(ledger: Ledger) -> str:
    return f"demoted:{ledger.id}"


def _regression(connection: Connection, ledger: Ledger) -> str | None:
    limits = ledger.registrations[-1].rollback
    given = advice_given(connection, ledger.id, ledger.entries[-1].at, limits.window)
    flagged = Rate.of(advice.would for advices in given.values() for advice in advices)
    overruled = Rate.of(not right for right in judgements(connection, given).values())
    for rate, limit, what in (
        (flagged, limits.max_flagged, "it wants to escalate"),
        (overruled, limits.max_overruled, "people overrule"),
    ):
        if rate.total >= limits.min_cases and rate.lower_bound() > limit:
            return f"{what} {rate}, over the limit of {limit:.0%}"
    return None
