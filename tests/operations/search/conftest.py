import pytest

from tests.operations.search.stored import Stored


@pytest.fixture
def stored(tmp_path):
    return Stored(tmp_path / "my ?home é")
