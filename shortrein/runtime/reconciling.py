"""Looking again for the receipts of actions whose result was unknown. Nothing is ever sent from here."""

from sqlalchemy import Connection

from shortrein.core.evidence import Evidence
from shortrein.core.outcome import Status
from shortrein.core.result import Found
from shortrein.runtime.acting import confirmed
from shortrein.runtime.executing import Execution
from shortrein.runtime.service import Service
from shortrein.store import actions, decisions, reviews, tickets
from shortrein.store.actions import Approved
from shortrein.store.statistics import WEEK


async def reconcile(service: Service) -> int:
    """Returns how many receipts turned up."""
    executor, count = service.loaded.desk.executor, 0
    for ticket_id in await service.database.read(actions.uncertain_tickets, WEEK):
        customer = (await service.database.read(tickets.get, ticket_id)).attempt.customer
        for action in await service.database.read(actions.latest, ticket_id):
            if executor and customer and action.state == "uncertain":
                execution = Execution(executor, action, customer, service.settings.deadline_seconds)
                if isinstance(found := await execution.read_back(), Found):
                    count += await service.database.write(_record, ticket_id, action, found.value)
    service.progress.ring()
    return count


def _record(connection: Connection, ticket_id: str, action: Approved, receipt: Evidence) -> bool:
    """Store the receipt. If that completes the ticket and nobody has dealt with it, tell the customer."""
    record = decisions.lock(connection, ticket_id)
    approved = actions.latest(connection, ticket_id)
    if action not in approved:
        return False
    actions.settle(connection, action, "done", receipt)
    complete = all(other.state == "done" for other in approved if other != action)
    if complete and record.outcome.status is Status.NEEDS_HUMAN:
        reviews.void(connection, ticket_id, "reconciled")
        decisions.move(connection, record.ticket, confirmed(connection, record))
    return True
