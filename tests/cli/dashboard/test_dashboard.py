"""The dashboard on a real terminal, against the real service."""

import contextlib
import signal
from pathlib import Path

import pytest

from tests.cli.dashboard.headless import dashboard, in_loop
from tests.support.remote import Laptop, listening
from tests.support.repositories import commit_files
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


@pytest.mark.long
def test_work_is_reviewed_checked_updated_rewound_found_and_restored_by_keys(nucleic):
    commit_files(nucleic.repo, {".nucleic.toml": 'check = "test -f cart.txt"\n'})
    nucleic.client.trust(nucleic.client.repo_settings(repo=nucleic.repo))
    script = "RUN: printf 'apples\\npears\\n' > cart.txt"
    session = nucleic.settle(nucleic.run(script, name="cart", approve="auto"))
    commit_files(nucleic.repo, {"news.txt": "news\n"})
    edited = nucleic.root / "edited"
    with opened(nucleic, EDITOR=f"echo >{edited}") as terminal:
        terminal.see("1 to review", "review <1m", "↓1", "Turn 1 · claude")
        nucleic.until(session, lambda now: not now.unseen)
        terminal.type("l")
        terminal.see("2 +pears")
        terminal.type("/pears\re")
        until(lambda: edited.exists() and edited.read_text() == f"+2 {session.worktree}/cart.txt\n")
        terminal.see("cart · cart.txt")
        terminal.type("cWhy these?\r")
        terminal.see("│ Why these?")
        terminal.type("L")
        terminal.see("send them all")
        terminal.type("s")
        terminal.see("Sent 1 comment")
        sent = nucleic.until_event(session, "prompt_queued", 2)["text"]
        assert all(part in sent for part in ("cart.txt", "pears", "Why these?"))
        nucleic.settle(session)

        terminal.type("qfRUN: touch later.txt\r")
        terminal.see("later.txt  +0 -0")
        nucleic.settle(session)
        for keys, outcome in {
            "C": "cart passes its check",
            "u\r": "cart now has 1 new commit",
            "b": "0. The start",
            "1.\r": "as it was after turn 1: 1 file changed",
            "F": "Now, with its files",
            "1.\r\tother\r": "Started other",
        }.items():
            terminal.type(keys)
            terminal.see(outcome)
        nucleic.client.remove(session.id, force=True)
        terminal.type("\x06\x1b[200~touch later\x1b[201~")  # Ctrl-F, and a paste.
        terminal.see("RUN: touch later.txt", "removed", "1 of 2")
        terminal.type("\r")
        terminal.see("Turn 3", "r restores it")
        terminal.type("r\r")
        terminal.see("Restored cart.", "2 sessions")
        terminal.type("q")
        assert terminal.exit_code() == 0
    files = {path.name for path in Path(nucleic.show(session).worktree).glob("*.txt")}
    assert files >= {"cart.txt", "news.txt"}
    assert "later.txt" not in files


@pytest.mark.long
@in_loop
async def test_another_hosts_work_is_reviewed_within_the_devices_scope(unstarted, closing):
    listening(unstarted)
    remote = Laptop(unstarted, closing).pair("view")
    session = unstarted.settle(unstarted.run("WRITE: one.txt first", approve="edits"))
    async with dashboard(hosts={"work": remote}) as ui:
        await ui.press("l")
        await ui.see("+first", without="loading…")
        await ui.read("+first")
        await ui.see(without="1 to review")
        await ui.press("end", "e")
        await ui.see("Its files are on work")
        await ui.press("c")
        await ui.see("lacks the scope control on work", "--scope control")
        await ui.press("escape", "left")
        await ui.calls_ended()
        unstarted.client.send(session.id, "WRITE: two.txt second")
        await ui.press("l", "u")
        await ui.see("+second", "since you last looked", without="+first")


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
        for chapter in (
            "2. One asks",
            "4. All three",
            "6. A workflow",
            "docs       │",
            "Try the dashboard",
        ):
            terminal.see(chapter)
        terminal.type("\r")
        see_live(terminal, "3 need you")
        terminal.type("n")
        terminal.see("Denied for")
        terminal.type("W")
        terminal.see("invoices", "of 4 landed")
        terminal.type("qq")
        assert terminal.exit_code() == 0
    assert list(scratch.iterdir()) == []
