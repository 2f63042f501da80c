"""However much is waiting, taking the next piece reads a few rows. PostgreSQL counts them."""

import pytest
from sqlalchemy import make_url, text

from shortrein.core.ticket import Origin
from shortrein.store import intake, outbox, queue
from shortrein.store.database import Database
from shortrein.store.messages import Payload
from tests.support.store import Store, submission

WAITING = 2000
FILL_OUTBOX = """
    INSERT INTO outbox (key, ticket_id, channel, payload, state, attempts, due_at)
    SELECT id, id, 'mail', CAST(:parcel AS JSON), 'pending', 0, 0 FROM tickets
"""
ROWS_READ = "SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_xact_user_tables"
FROM_BEFORE_THE_BACKLOG = """
    UPDATE tickets SET status = 'answered'; UPDATE outbox SET state = 'delivered';
    ANALYZE;
    UPDATE tickets SET status = 'queued'; UPDATE outbox SET state = 'pending'
"""


@pytest.mark.parametrize("statistics", ["ANALYZE", FROM_BEFORE_THE_BACKLOG], ids=["fresh", "stale"])
def test_the_next_ticket_and_the_next_message_are_found_without_reading_the_backlog(postgres_url, statistics):
    store = Store(Database.open(make_url(postgres_url)))
    first = store.add(WAITING)[0]
    with store.database.writing() as connection:
        parcel = Payload(kind="reply", made_at=0, outcome=store.outcome(first))
        connection.execute(text(FILL_OUTBOX), {"parcel": parcel.model_dump_json()})
        connection.execute(text(statistics))
    store.database.close()  # a new connection counts from zero

    with store.database.writing() as connection:
        assert queue.waiting(connection, 3).queued
        assert queue.claim(connection, 1, 60)[0].ticket.id == first
        assert outbox.due(connection, ["mail", "other"]) == ["mail"]
        assert outbox.claim(connection, "mail", 1, 60)[0].key == first
        assert 0 < connection.scalar(text(ROWS_READ)) < WAITING / 20
    store.database.close()


def test_a_ticket_is_accepted_without_reading_the_others_of_a_new_source(postgres_url):
    store = Store(Database.open(make_url(postgres_url)))
    store.add(WAITING)
    batch = [(submission(external_id=str(number)), Origin(source="new")) for number in range(500)]
    store(lambda connection: connection.execute(text("ANALYZE")))
    store(intake.accept_many, batch[2:])
    store.database.close()

    with store.database.writing() as connection:
        intake.accept_many(connection, batch[:2])
        assert connection.scalar(text(ROWS_READ)) < 10
    store.database.close()
