"""The tool audit of a running desk, on the choices that its workers made for real tickets."""

from dataclasses import dataclass

import anyio

from shortrein.core.rates import Rate
from shortrein.lab.catalog import Selection, catalog_of, lint
from shortrein.lab.runs import history_in
from shortrein.lab.settings import LabSettings
from shortrein.lab.tool_audit import MAX_MISROUTES, pairs_of
from shortrein.runtime.service import Service
from shortrein.store import events
from shortrein.telemetry.logs import log

TICKETS = 1000


@dataclass(frozen=True)
class LiveAudit:
    """It holds no customer's words."""

    tickets: int
    accuracy: Rate
    """Of open questions, those for which the first tool tried found evidence."""
    problems: list[str]

    def figures(self) -> dict[str, object]:
        accuracy = str(self.accuracy) if self.accuracy.total else "no tool was chosen for an open question"
        return {"tickets": self.tickets, "accuracy": accuracy, "problems": " ".join(self.problems)}


async def audit_live(service: Service) -> LiveAudit:
    """Problems are logged, and raise an alarm."""
    audit = await anyio.to_thread.run_sync(_audit, service)
    log.info("Tool audit of the latest %(tickets)d tickets: %(accuracy)s.", audit.figures())
    for problem in audit.problems:
        log.warning("Tool audit: %s", problem)
    if audit.problems:
        await service.database.write(events.add_daily_alarm, "tool_audit", problems=[*audit.problems])
    return audit


def _audit(service: Service) -> LiveAudit:
    with service.database.reading() as connection:
        history = [  # only the choices are kept: a thousand whole tickets would swell the server
            past.run.attempt.choices if past.run.attempt and past.right is not False else []
            for past in history_in(connection, TICKETS)
        ]
    selections = [
        Selection(request=choice.question, right=choice.found_by, chosen=choice.chosen)
        for choices in history
        for choice in choices
    ]
    faults = lint(
        catalog_of(service.loaded.desk), service.loaded.config.section("lab", LabSettings).token_cap
    )
    problems = [f"{fault.tool}: {fault.problem}" for fault in faults if fault.fails] + [
        f"Of the questions that {pair.right} answered, {pair.misroutes} went to {pair.chosen} first."
        for pair in pairs_of(selections)
        if pair.misroutes.lower_bound() > MAX_MISROUTES
    ]
    return LiveAudit(len(history), Rate.of(it.is_right for it in selections), problems)
