"""Each mail as it arrived. Its full text and its attachments are read from that one copy."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select

from shortrein.core.errors import NotFoundError
from shortrein.core.text import storable
from shortrein.files.mail import Attachment, Mail
from shortrein.store.schema.mail import originals


@dataclass(frozen=True)
class Original:
    text: str
    """The whole message, quoted history included."""
    attachments: tuple[Attachment, ...]


def keep(connection: Connection, ticket_id: str, message: bytes) -> None:
    connection.execute(insert(originals), {"ticket_id": ticket_id, "raw": message})


def get(connection: Connection, ticket_id: str) -> Original | None:
    try:
        mail = Mail(raw(connection, ticket_id))
    except NotFoundError:
        return None
    return Original(mail.text, tuple(about for about, _ in mail.files))


def raw(connection: Connection, ticket_id: str) -> bytes:
    wanted = select(originals.c.raw).where(originals.c.ticket_id == storable(ticket_id))
    message: bytes | None = connection.scalar(wanted)
    if message is None:
        raise NotFoundError(f"Ticket {ticket_id!r} has no stored mail.")
    return message


def attachment(connection: Connection, ticket_id: str, number: int) -> tuple[Attachment, bytes]:
    for about, content in Mail(raw(connection, ticket_id)).files:
        if about.number == number:
            return about, content
    raise NotFoundError(f"Ticket {ticket_id!r} has no attachment {number}.")


def erase(connection: Connection, ticket_ids: Collection[str]) -> None:
    connection.execute(delete(originals).where(originals.c.ticket_id.in_(ticket_ids)))
