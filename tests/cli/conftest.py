import contextlib

import pytest

from nucleic.cli.main import run
from tests.support.terminal import Terminal


@pytest.fixture
def terminal(nucleic):
    with contextlib.ExitStack() as stack:

        def start(*args, env=None, **options):
            opened = Terminal(
                nucleic.argv(*args), nucleic.env | (env or {}), nucleic.repo, **options
            )
            return stack.enter_context(contextlib.closing(opened))

        yield start


@pytest.fixture
def command(nucleic, monkeypatch, capsys):
    """Runs a command in this process, and returns its exit code, output and errors."""
    for name, value in nucleic.env.items():
        monkeypatch.setenv(name, value)
    return lambda *words: (run(words), *capsys.readouterr())
