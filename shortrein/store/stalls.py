"""Ending the transactions of a process that froze, whose locks would otherwise outlast its leases."""

from sqlalchemy import Connection, text

from shortrein.store.engines import APPLICATION

# PostgreSQL's own idle timeout misses a client that froze half-way through sending a batch.
_END_STALLED = text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = :application AND datname = current_database() AND usename = current_user
      AND backend_xid IS NOT NULL AND wait_event_type = 'Client'
      AND xact_start < clock_timestamp() - make_interval(secs => :seconds)
""")


def end_stalled(connection: Connection, seconds: float) -> int:
    """End shortrein's own writes that began over `seconds` ago and are waiting for their client."""
    return len(connection.execute(_END_STALLED, {"application": APPLICATION, "seconds": seconds}).all())


def allow_long(connection: Connection) -> None:
    """Exempt this transaction from every time limit, for a migration, a backup or a restore."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SET LOCAL application_name = '{APPLICATION} maintenance'")
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
