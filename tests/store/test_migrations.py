import pkgutil
from importlib import import_module

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from shortrein.store import schema
from shortrein.store.migrate import VERSION_TABLE
from shortrein.store.schema.base import metadata


def test_the_migrations_produce_the_declared_schema(database):
    for module in pkgutil.iter_modules(schema.__path__):
        import_module(f"{schema.__name__}.{module.name}")

    with database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
