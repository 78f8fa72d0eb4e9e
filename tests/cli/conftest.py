import pytest

from nucleic.cli.main import run


@pytest.fixture
def command(nucleic, monkeypatch, capsys):
    """Runs a command in this process, and returns its exit code, output and errors."""
    for name, value in nucleic.env.items():
        monkeypatch.setenv(name, value)
    return lambda *words: (run(words), *capsys.readouterr())
