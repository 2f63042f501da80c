"""Calls to language models, and each day's total cost."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "model_calls",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("ticket_id", sa.Text, nullable=False),
        sa.Column("day", sa.Integer, nullable=False),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("tier", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("input_tokens", sa.Integer, nullable=False),
        sa.Column("output_tokens", sa.Integer, nullable=False),
        sa.Column("cost", sa.Double, nullable=False),
        sa.Column("ms", sa.Double),
    )
    op.create_index("model_calls_ticket", "model_calls", ["ticket_id"])
    op.create_index("model_calls_day", "model_calls", ["day"])
    op.create_table(
        "model_days",
        sa.Column("day", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("cost", sa.Double, nullable=False),
    )
