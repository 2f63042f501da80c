"""Real databases. A test that asks for `database`, `database_url` or `either_database` runs on both."""

import pytest
from sqlalchemy import make_url

from shortrein.store.database import Database
from tests.support.postgres import Postgres


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """An empty PostgreSQL database."""
    url = postgres.new_database()
    yield url
    postgres.drop(url)


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/tickets.db"
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def database(database_url):
    database = Database.open(make_url(database_url))
    yield database
    database.close()


@pytest.fixture
def either_database(database_url, monkeypatch):
    """With `pytest.mark.usefixtures`, puts `service`, `desk`, `api` and `cli` on each database in turn."""
    monkeypatch.setenv("SHORTREIN_DATABASE_URL", database_url)
