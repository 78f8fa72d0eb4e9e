"""The dashboard on a real terminal, against the real service."""

import contextlib
import signal

import pytest

from tests.support.terminal import Terminal
from tests.support.waiting import until


@contextlib.contextmanager
def opened(harness, *args, **env):
    terminal = Terminal(harness.argv(*args), harness.env | env, harness.repo, 80, rows=24)
    with contextlib.closing(terminal):
        yield terminal


def see_live(terminal, request):
    """Until then the bar's keys are dim, and it ignores them."""
    terminal.see(request, "y allow")
    until(lambda: terminal.is_bold("y allow"), lambda: terminal.text)


@pytest.mark.long
def test_a_session_is_created_approved_and_merged_by_keys(nucleic):
    with opened(nucleic) as terminal:
        terminal.see("No sessions yet")
        terminal.type("cRUN: echo hello > greeting\t\t\tgreet\r")
        see_live(terminal, "│ $ echo hello > greeting")
        assert nucleic.acts("ran") == []
        assert b"\a" in terminal.raw
        terminal.type("y")
        terminal.see("idle", "+1 -0")
        terminal.type("m")
        terminal.see("No conflict is foreseen", "greeting  +1 -0")
        terminal.type("\r")
        terminal.see("greet landed on trunk")
        assert (nucleic.repo / "greeting").read_text() == "hello\n"
        terminal.type("q")
        assert terminal.exit_code() == 0
        assert terminal.is_line_buffered


def test_processes_are_those_on_record_with_what_they_run(nucleic):
    busy = nucleic.run("RUN: while :; do :; done", name="busy", approve="auto")

    def sample():
        found = {each.role: each for each in nucleic.client.processes()}
        agent = found.get("agent")
        return found if agent and agent.descendants and agent.cpu_percent else None

    found, service, busy = (
        until(sample, "the loop"),
        nucleic.client.service_status(),
        nucleic.show(busy),
    )
    assert {role: (each.pid, each.session) for role, each in found.items()} == {
        "supervisor": (service.supervisor_pid, None),
        "broker": (service.broker_pid, None),
        "worker": (busy.worker_pid, busy.id),
        "agent": (busy.agent_pid, busy.id),
    }
    assert all(each.to_dict()["memory_bytes"] > 2**20 for each in found.values())
    nucleic.client.stop_service()
    assert nucleic.client.processes() == []


def test_without_a_terminal_it_lists_and_imports_nothing_heavy(unstarted):
    done = unstarted.cli(env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "No sessions yet" in done.stderr
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"pydantic", "zmq", "rich", "textual"}


@pytest.mark.long
def test_it_follows_a_session_across_a_stop_of_the_service_and_ends_cleanly_on_term(nucleic):
    session = nucleic.run("SAY: before")
    with opened(nucleic) as terminal:
        terminal.see("before", "idle")
        nucleic.client.stop_service()
        terminal.see("The service is not running")
        terminal.type("fSTREAM: 3 1\r")
        terminal.see("w0 w1 w2")
        until(lambda: "not running" not in terminal.text, lambda: terminal.text)
        nucleic.settle(session)
        terminal.process.send_signal(signal.SIGTERM)
        assert terminal.exit_code() == 0
        assert terminal.is_line_buffered


@pytest.mark.long
def test_the_terminal_is_lent_to_the_agent_and_comes_back(nucleic):
    session = nucleic.run("SAY: first")
    nucleic.settle(session)
    with opened(nucleic) as terminal:
        terminal.see("idle")
        terminal.type("o")
        nucleic.until(session, lambda now: now.stage == "external")
        terminal.type("WRITE: visit.txt hello\n/exit\n")
        terminal.see("Back from the agent's own interface", "+1 -0")
        terminal.type("q")
        assert terminal.exit_code() == 0


@pytest.mark.long
def test_the_demo_offers_the_dashboard_and_leaves_nothing(unstarted):
    (scratch := unstarted.root / "tmp").mkdir()
    with opened(unstarted, "demo", TMPDIR=str(scratch)) as terminal:
        for chapter in ("2. One asks", "4. All three", "Try the dashboard"):
            terminal.see(chapter)
        terminal.type("\r")
        see_live(terminal, "3 need you")
        terminal.type("n")
        terminal.see("Denied for")
        terminal.type("q")
        assert terminal.exit_code() == 0
    assert list(scratch.iterdir()) == []
