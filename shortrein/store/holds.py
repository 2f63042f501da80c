"""What keeps an approved action from starting."""

from sqlalchemy import and_, exists

from shortrein.core.outcome import Status
from shortrein.store.schema.tickets import tickets
from shortrein.store.switches import RUNNING

_later = tickets.alias("later")
_UNREAD_MESSAGE = exists().where(
    _later.c.conversation == tickets.c.conversation,
    _later.c.seq > tickets.c.seq,
    _later.c.status.in_([Status.QUEUED, Status.WORKING]),
)

FREE_TO_ACT = and_(RUNNING, ~_UNREAD_MESSAGE)
"""A condition on a ticket. An unread message from the customer might say "never mind"."""
