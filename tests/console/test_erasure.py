import anyio
import pytest
from sqlalchemy import MetaData, select

from shortrein import Status
from shortrein.core.errors import ConflictError, InputError
from shortrein.core.ticket import Origin
from shortrein.runtime.upkeep import erase_customer, upkeep
from shortrein.store import audit, corrections, originals, reviews, statistics
from tests.console.cases import (
    RETURN,
    STATUS,
    UNKNOWN,
    approve_only,
    read,
    sql,
    with_settings,
    write,
)

both = pytest.mark.usefixtures("either_database")

TRACES = ("ada@example.com", "ada_example", "zebra", "F1000102", "Rain Jacket", "Sample Street")


def everything_stored(desk):
    """Every row of every table, and for SQLite every byte of its files."""
    tables = MetaData()
    with desk.service.database.reading() as connection:
        tables.reflect(connection)
        rows = [connection.execute(select(table)).all() for table in tables.tables.values()]
    files = (desk.service.loaded.config.root / ".shortrein").glob("tickets.db*")
    return repr([[tuple(row) for row in table] for table in rows]) + repr(
        [file.read_bytes() for file in files]
    )


def traces_in(stored):
    return [trace for trace in TRACES if trace in stored]


def bounce(desk, text):
    ticket = desk.ask(text, "mailer-daemon@example.com", origin=Origin(source="mail", automatic="a bounce"))
    write(desk, originals.keep, ticket.id, f"Subject: Undelivered\n\n{text}".encode())


@both
def test_erasure_leaves_no_trace_of_the_customer_and_keeps_the_chain_and_the_totals(desk):
    by_mail = Origin(source="test", channel="mail", route_back={"thread": "zebra"})
    done = desk.ask(RETURN, origin=by_mail, metadata={"pet": "zebra"})
    write(desk, originals.keep, done.id, b"Subject: zebra\n\nzebra")
    desk.decide(done.id, "approve", note="zebra", text="zebra")
    desk.decide(desk.ask(UNKNOWN, subject="zebra").id, "reply", text="zebra", intent="policy")
    waiting, others = desk.ask(f"{UNKNOWN} zebra"), desk.ask(UNKNOWN, "gym@example.com")
    bounce(desk, "No such mailbox: <Ada@example.com>. You wrote: zebra")
    assert traces_in(everything_stored(desk)) == list(TRACES)

    assert anyio.run(erase_customer, desk.service, "Ada <Ada@Example.com>", "lead") == 4

    assert traces_in(everything_stored(desk)) == []
    assert desk.record(waiting.id).outcome.status is Status.RESOLVED
    assert [review.ticket_id for review in read(desk, reviews.list_open, 10)] == [others.id]
    assert read(desk, corrections.labelled) == []
    assert [str(total) for (total,) in read(desk, statistics.refunds, 0).values()] == ["$89.00"]
    assert audit.verify(audit.chain(desk.service.database)[1]).problem is None


def test_erasure_takes_a_whole_address_and_spares_those_that_contain_it(desk):
    bounce(desk, "No such mailboxes: nada@example.com, ada@example.com.au")

    assert anyio.run(erase_customer, desk.service, "ada@example.com", "lead") == 0
    with pytest.raises(InputError, match="one email address"):
        anyio.run(erase_customer, desk.service, "ada", "lead")


def test_a_customer_whose_refund_is_under_way_is_not_erased_at_all(desk):
    answered = desk.ask(STATUS)
    approve_only(desk, desk.ask(RETURN).id)

    with pytest.raises(ConflictError, match="acting"):
        anyio.run(erase_customer, desk.service, "ada@example.com", "lead")
    assert desk.record(answered.id).ticket.body == STATUS


@both
def test_retention_erases_old_settled_tickets_once_and_spares_open_unsent_and_recent_ones(desk):
    desk = with_settings(desk, retention_days=30)
    old, still_open = desk.ask(STATUS), desk.ask(UNKNOWN)
    unsent = desk.ask(STATUS, origin=Origin(source="test", channel="mail"))
    sql(desk, "UPDATE tickets SET received_at = received_at - 31 * 86400")
    recent = desk.ask(STATUS)

    assert [anyio.run(upkeep, desk.service).tickets_erased for _ in range(2)] == [1, 0]
    bodies = [desk.record(ticket.id).ticket.body for ticket in (old, still_open, unsent, recent)]
    assert bodies == ["(erased)", UNKNOWN, STATUS, STATUS]
