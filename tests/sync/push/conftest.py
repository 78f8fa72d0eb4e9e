import pytest

from tests.support.push_service import PushService


@pytest.fixture
def service(tmp_path, closing):
    return closing.enter_context(PushService(tmp_path))
