import pytest

from tests.store.handle import Store


@pytest.fixture
def store(database):
    return Store(database)
