import pytest

from tests.support.repositories import make_repository
from tests.sync.travel.hosts import Host


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


@pytest.fixture
def repo(tmp_path):
    return make_repository(tmp_path / "моё приложение")
