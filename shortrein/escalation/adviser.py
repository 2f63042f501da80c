"""The learned rule in the live cascade. It is obeyed only while it is active."""

import math
import time
from pathlib import Path

import anyio

from shortrein.core.usage import Advice
from shortrein.escalation.ledger import Ledger
from shortrein.escalation.rollback import demotion
from shortrein.escalation.rule import Cap
from shortrein.models.adviser import Try
from shortrein.store.database import Database
from shortrein.telemetry.logs import log_failure

WATCH_SECONDS = 30


class LearnedAdviser:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._cap = Cap(ledger.rule.cap)
        self._obeyed = False
        self._watched_at = -math.inf

    async def advise(self, seen: Try, database: Database | None) -> Advice:
        due = time.monotonic() - self._watched_at >= WATCH_SECONDS
        if self.ledger.stage == "active" and database and due:
            await self._watch(database)
        risk = self.ledger.rule.risk(dict(seen))
        would = risk >= self.ledger.rule.threshold
        escalate = self._obeyed and self._cap.allows(would)
        return Advice(rule=self.ledger.id, risk=risk, would=would, escalate=escalate)

    async def _watch(self, database: Database) -> None:
        """Applies the rollback rule, and learns of a demotion by anyone else."""
        self._watched_at = time.monotonic()
        try:
            self._obeyed = await anyio.to_thread.run_sync(demotion, database, self.ledger) is None
        except Exception as error:  # the ticket goes on, under the deterministic gate alone
            log_failure("The learned escalation rule could not be checked", error)
            self._obeyed = False


def load_adviser(desk_folder: Path) -> LearnedAdviser | None:
    """Until its audit has passed and its shadow has begun, a rule's output reaches nothing."""
    ledger = Ledger.read(desk_folder)
    return (
        None
        if ledger is None or ledger.stage in ("trained", "audited", "demoted")
        else LearnedAdviser(ledger)
    )
