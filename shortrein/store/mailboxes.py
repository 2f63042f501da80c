"""How far each mailbox has been read, so that a message which a person opened first is not missed."""

from sqlalchemy import Connection, select, update

from shortrein.store.schema.mail import mailboxes
from shortrein.store.statements import insert_new


def next_uid(connection: Connection, name: str) -> int | None:
    uid: int | None = connection.scalar(select(mailboxes.c.next_uid).where(mailboxes.c.name == name))
    return uid


def advance(connection: Connection, name: str, uid: int) -> None:
    connection.execute(insert_new(connection, mailboxes), {"name": name, "next_uid": uid})
    behind = update(mailboxes).where(mailboxes.c.name == name, mailboxes.c.next_uid < uid)
    connection.execute(behind.values(next_uid=uid))
