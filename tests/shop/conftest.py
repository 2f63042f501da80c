import pytest

from shortrein.desk.config import Config
from shortrein.desk.scaffold import scaffold
from shortrein.runtime.service import Service
from tests.support.desks import Driver


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    """One sample desk for all the tests that approve nothing."""
    folder = tmp_path_factory.mktemp("shop") / "desk"
    scaffold(folder)
    service = Service.open(Config.find(folder))
    yield Driver(service)
    service.database.close()
