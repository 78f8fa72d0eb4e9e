import os
from collections import defaultdict

import pytest

from tests.live.scenarios import Budget


@pytest.fixture(scope="session")
def _budgets():
    return defaultdict(lambda: Budget(int(os.environ.get("NUCLEIC_LIVE_TOKENS", 200_000))))


@pytest.fixture
def budget(_budgets, agent):
    """Shared by all of an agent's tests. Once it is spent, no more of them start."""
    _budgets[agent].charge()
    return _budgets[agent]
