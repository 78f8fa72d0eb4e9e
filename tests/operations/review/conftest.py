import pytest

from tests.operations.review.offline_reviews import OfflineReviews


@pytest.fixture
def reviews(tmp_path, monkeypatch):
    return OfflineReviews(tmp_path, monkeypatch)
