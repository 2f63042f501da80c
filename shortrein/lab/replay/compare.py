"""Pairing each ticket's earlier outcome with its new one."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from shortrein.core.errors import InputError
from shortrein.core.outcome import Outcome
from shortrein.core.rates import Rate
from shortrein.core.ticket import Ticket
from shortrein.files.rows import BadRow
from shortrein.files.tickets import read_ticket_rows
from shortrein.lab import stats
from shortrein.lab.history import Past
from shortrein.lab.page import excerpt
from shortrein.lab.replay.report import Difference, ReplayReport
from shortrein.lab.runs import Run, ticket_from

_COMPARED = ("status", "category", "actions", "reply")


def tickets_in(path: Path) -> list[Ticket]:
    tickets = []
    for number, entry in enumerate(read_ticket_rows(path, {}), 1):
        if isinstance(entry, BadRow):
            raise InputError(f"{entry}.")
        tickets.append(ticket_from(entry[1], entry[1].external_id or str(number)))
    if not tickets:
        raise InputError(f"{path.name} has no tickets, so there is nothing to replay.")
    return tickets


def compare(
    tickets: Sequence[Ticket], before: Mapping[str, Run], after: Sequence[Run], history: Sequence[Past] = ()
) -> ReplayReport:
    """`history` is given when `before` is the desk's record, made on the data as it stood then."""
    pasts = {past.ticket.id: past for past in history}
    pairs, differences = [], []
    for ticket, new in zip(tickets, after, strict=True):
        if (old := before.get(ticket.id)) is None:
            continue
        difference = _difference(ticket, old.outcome, new.outcome, pasts.get(ticket.id))
        if difference.changed:
            differences.append(difference)
        if not (difference.changed and difference.acted_on_since):
            pairs.append((old, new))
    moves: dict[str, Counter[str]] = defaultdict(Counter)
    for old, new in pairs:
        moves[old.outcome.status][new.outcome.status] += 1
    shifts = [new.automatic - old.automatic for old, new in pairs]
    costs = [new.cost - old.cost for old, new in pairs if old.attempt]
    return ReplayReport(
        changed=Rate(count=sum(not it.acted_on_since for it in differences), total=len(pairs)),
        unpaired=sum(ticket.id not in before for ticket in tickets),
        automatic_before=Rate.of(old.automatic for old, _ in pairs),
        automatic_after=Rate.of(new.automatic for _, new in pairs),
        gained=shifts.count(1),
        lost=shifts.count(-1),
        p_value=stats.sign_test(shifts.count(1), shifts.count(-1)),
        cost_change=stats.mean(costs) if any(costs) and len(costs) > 1 else None,
        moves={status: dict(counts) for status, counts in moves.items()},
        differences=differences,
    )


def _difference(ticket: Ticket, old: Outcome, new: Outcome, past: Past | None) -> Difference:
    return Difference(
        id=ticket.id,
        text=excerpt(ticket.body),
        changed=[name for name in _COMPARED if getattr(old, name) != getattr(new, name)],
        before=old,
        after=new,
        judged_right=past.right if past else None,
        acted_on_since=bool(past and past.acted_on_since),
    )
