import pytest

from nucleic.cli.dashboard.model import hosts


@pytest.fixture(autouse=True)
def _quick_and_coloured(monkeypatch):
    monkeypatch.setattr(hosts, "_POLL_S", 0.02)
    monkeypatch.setattr(hosts, "_GATHER_S", 0)
    monkeypatch.setattr(hosts, "_FIRST_RETRY_S", 0.02)
    monkeypatch.setattr(hosts, "_RETRY_S_MAX", 0.02)
    monkeypatch.delenv("NO_COLOR", raising=False)
