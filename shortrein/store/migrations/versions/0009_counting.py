"""What lets the dashboard count, and the queue be searched, without reading tickets."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    for mark, urgent in (("§urgent", "urgent"), ("§ordinary", "NOT urgent")):
        op.execute(f"""
            UPDATE search SET words = words || ' {mark}' WHERE seq IN (
                SELECT seq FROM tickets
                WHERE id IN (SELECT ticket_id FROM reviews WHERE decision IS NULL AND {urgent})
            )
        """)
    op.add_column("tickets", sa.Column("reviewed_for", sa.Text, nullable=False, server_default="nothing"))
    op.execute("""
        UPDATE tickets SET reviewed_for = CASE
            WHEN cause = 'alarm' THEN 'alarm'
            WHEN id IN (SELECT ticket_id FROM reviews WHERE cause IN ('unknown', 'unsure')) THEN 'unknown'
            ELSE 'other' END
        WHERE seq IN (
            SELECT earlier.seq FROM reviews JOIN tickets later ON later.id = reviews.ticket_id
            JOIN tickets earlier ON earlier.conversation = later.conversation AND earlier.seq <= later.seq
        )
    """)
    op.create_index("tickets_counted", "tickets", ["reviewed_for", "status", "received_at"])
    op.create_index("reviews_counted", "reviews", ["opened_at", "cause", "procedures", "kind"])
    op.create_index("reviews_waiting", "reviews", ["decision", "urgent"])
    op.create_index("reviews_age", "reviews", ["decision", "opened_at", "urgent"])
