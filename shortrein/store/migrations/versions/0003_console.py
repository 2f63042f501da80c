"""Accounts, claims on reviews, switches, spot checks, corrections, erasures; an append-only audit log."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    for name in ("cause", "owner", "text"):
        op.add_column("reviews", sa.Column(name, sa.Text))
    op.add_column("reviews", sa.Column("claimed_at", sa.Double))
    op.create_index("reviews_cause", "reviews", ["cause", "opened_at"])
    op.create_index("actions_state", "actions", ["state", "updated_at"])
    op.create_index("tickets_received", "tickets", ["received_at"])
    _access()
    _oversight()
    _protect_audit_log()


def _access() -> None:
    op.create_table(
        "accounts",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("password_hash", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.create_table(
        "sessions",
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, sa.ForeignKey("accounts.name", ondelete="CASCADE"), nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    op.create_table(
        "sign_in_tries",
        sa.Column("seq", Serial, primary_key=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Index("sign_in_tries_source", "source"),
    )


def _oversight() -> None:
    op.create_table(
        "switches",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("set_by", sa.Text, nullable=False),
        sa.Column("set_at", sa.Double, nullable=False),
    )
    op.create_table(
        "spot_checks",
        sa.Column("ticket_id", sa.Text, sa.ForeignKey("tickets.id"), primary_key=True),
        sa.Column("drawn_at", sa.Double, nullable=False),
        sa.Column("verdict", sa.Text),
        sa.Column("checked_by", sa.Text),
        sa.Column("note", sa.Text),
        sa.Index("spot_checks_open", "verdict", "drawn_at"),
    )
    op.create_table(
        "corrections",
        sa.Column("ticket_id", sa.Text, sa.ForeignKey("tickets.id"), primary_key=True),
        sa.Column("predicted", sa.Text, nullable=False),
        sa.Column("category", sa.Text, nullable=False),
        sa.Column("intent", sa.Text),
        sa.Column("made_by", sa.Text, nullable=False),
        sa.Column("made_at", sa.Double, nullable=False),
    )
    op.create_table(
        "erasures",
        sa.Column("ticket_id", sa.Text, sa.ForeignKey("tickets.id"), primary_key=True),
        sa.Column("erased_at", sa.Double, nullable=False),
    )


def _protect_audit_log() -> None:
    refusal = "'The audit log is append-only.'"
    if op.get_bind().dialect.name == "sqlite":
        for change in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER audit_no_{change} BEFORE {change} ON audit "
                f"BEGIN SELECT RAISE(ABORT, {refusal}); END"
            )
    else:
        op.execute(
            "CREATE OR REPLACE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql "
            f"AS $$ BEGIN RAISE EXCEPTION {refusal}; END $$"
        )
        op.execute(
            "CREATE TRIGGER audit_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit "
            "EXECUTE FUNCTION audit_refuse()"
        )
