"""Real databases."""

import pytest
from sqlalchemy import make_url

from shortrein.store.database import Database


@pytest.fixture
def database_url(tmp_path):
    return f"sqlite:///{tmp_path}/tickets.db"


@pytest.fixture
def database(database_url):
    database = Database.open(make_url(database_url))
    yield database
    database.close()
