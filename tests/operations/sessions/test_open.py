"""`nucleic open` and Tab completion, on a real terminal."""

import contextlib
import json
import os
import shutil
import signal

import pytest

from nucleic.api import NucleicError
from tests.support.harness import SCRIPTS, is_alive
from tests.support.terminal import Terminal
from tests.support.waiting import until

PATH = os.environ["PATH"]  # The harness replaces it.


@contextlib.contextmanager
def opened(nucleic, session):
    terminal = Terminal(nucleic.argv("open", session.name), nucleic.env, nucleic.repo)
    with contextlib.closing(terminal):
        nucleic.until(session, lambda now: now.stage == "external")
        yield terminal, nucleic.events(session, "external_requested")[-1]["pid"]


@pytest.mark.long
def test_a_visit_shares_the_conversation_outlasts_the_worker_and_is_checkpointed(nucleic):
    session = nucleic.run("SAY: first")
    ours = nucleic.settle(session)
    client = nucleic.client
    with opened(nucleic, session) as (terminal, _):
        assert not is_alive(ours.agent_pid)
        nucleic.signal(ours.worker_pid)
        nucleic.until_event(session, "worker_started", 2)
        for refused in (
            lambda: client.send(session.id, "more"),
            lambda: client.remove(session.id, force=True),
            lambda: client.rewind(session.id, 0),
        ):
            with pytest.raises(NucleicError, match="is open in its agent's own interface"):
                refused()
        assert client.merge(session.id)[0].code == "session_external"
        terminal.type("WRITE: visit.txt hello\n/exit\n")
        assert terminal.exit_code() == 0
    assert (nucleic.show(session).status, nucleic.show(session).lines_added) == ("idle", 1)
    assert [file.path for file in client.diff(session.id, turn=2).files] == ["visit.txt"]
    nucleic.ask(session, "RECALL:")
    recalled = json.loads(nucleic.events(session, "message")[-2]["text"])
    assert recalled[:2] == ["SAY: first", "WRITE: visit.txt hello"]


@pytest.mark.long
@pytest.mark.parametrize("victim", ["interface", "command", "session"])
def test_it_comes_back_whatever_is_killed_and_nothing_is_left(nucleic, victim):
    session = nucleic.run("SAY: first", agent="codex")
    nucleic.settle(session)
    pid_file = nucleic.root / "daemon.pid"
    with opened(nucleic, session) as (terminal, interface):
        terminal.type(f"DETACH: {pid_file}\n")
        daemon = int(until(lambda: pid_file.exists() and pid_file.read_text(), "a daemon"))
        if victim == "session":
            nucleic.client.kill(session.id)
        else:
            nucleic.signal(interface if victim == "interface" else terminal.process.pid)
        nucleic.settle(session, "stopped" if victim == "session" else "idle")
        assert terminal.exit_code() == (-signal.SIGKILL if victim == "command" else 0)
    assert not any(map(is_alive, (interface, daemon)))


@pytest.mark.long
def test_the_interface_has_the_sessions_keys_and_the_callers_terminal(nucleic):
    started_in = nucleic.client_with(LANGSMITH_KEY="session's", TERM_PROGRAM="old", CLAUDECODE="1")
    session = started_in.run("SAY: first", agent="claude", repo=nucleic.repo)
    nucleic.settle(session)
    nucleic.env |= {"LANGSMITH_KEY": "caller's", "TERM_PROGRAM": "new"}
    with opened(nucleic, session) as (terminal, _):
        terminal.type("RUN: echo $LANGSMITH_KEY/$TERM_PROGRAM/$CLAUDECODE/\n/exit\n")
        terminal.see("session's/new//")
        assert terminal.exit_code() == 0


@pytest.mark.long
@pytest.mark.parametrize(
    ("shell", "bare", "set_up"),
    [
        ("bash", "--norc", 'eval "$(nucleic completion bash)"'),
        ("zsh", "-f", 'autoload -U compinit; compinit -Du; eval "$(nucleic completion zsh)"'),
        ("fish", "--no-config", "nucleic completion fish | source"),
    ],
)
def test_tab_completes_a_command_a_session_and_an_approval(nucleic, shell, bare, set_up):
    program = shutil.which(shell, path=PATH) or pytest.skip(f"{shell} is not installed")
    request = nucleic.approval(nucleic.run("RUN: touch x", name="asker"))
    env = nucleic.env | {"PATH": f"{nucleic.env['PATH']}:{SCRIPTS}"}

    terminal = Terminal([program, bare], env, nucleic.repo)
    with contextlib.closing(terminal):
        terminal.type(f"{set_up}; echo is''ready\n")
        terminal.see("isready")
        terminal.type("nucleic den\t\t")
        terminal.see(f"nucleic deny {request.id}")
        terminal.type("\x15nucleic open as\t")
        terminal.see("nucleic open asker")
