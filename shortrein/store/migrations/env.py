"""Alembic's entry point. The caller holds the lock and the transaction."""

from alembic import context

from shortrein.store.migrate import VERSION_TABLE

context.configure(
    connection=context.config.attributes["connection"], version_table=VERSION_TABLE, transactional_ddl=True
)
context.run_migrations()
