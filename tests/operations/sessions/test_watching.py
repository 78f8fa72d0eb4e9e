"""The feed of sessions stays equal to the listing, whatever happens to the bus or the service."""

import contextlib
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
import zmq

from nucleic.api import SessionChanges, stage_label
from nucleic.broker.events import StateSubscriber
from nucleic.broker.messages import state_topic
from nucleic.broker.sockets import bound
from nucleic.core.transcript import events as e
from nucleic.operations.sessions import tracking
from nucleic.store.home import Home
from nucleic.store.locks import Lock
from nucleic.store.sessions import listing
from nucleic.store.transcript.writer import TranscriptWriter
from tests.support.checked_feeds import CheckedWatcher
from tests.support.terminal import Terminal
from tests.support.waiting import PATIENCE_S, until


@pytest.fixture(autouse=True)
def _no_periodic_rereading(monkeypatch):
    """Otherwise it could hide a change that the bus and the fingerprints both miss."""
    monkeypatch.setattr(tracking, "_REREAD_S", float("inf"))


@pytest.fixture
def watched(nucleic, closing):
    return CheckedWatcher(closing.enter_context(nucleic.client.watch()))


@pytest.fixture
def lossy_bus(monkeypatch):
    """Every announcement is lost on its way to this process."""
    receive = StateSubscriber.receive
    monkeypatch.setattr(StateSubscriber, "receive", lambda *args: receive(*args) & set())


@pytest.fixture
def reads(monkeypatch):
    """The id of each session that this process reads."""
    ids, read = [], listing.session
    monkeypatch.setattr(listing, "session", lambda h, f: ids.append(f.id) or read(h, f))
    return ids


@pytest.fixture
def sweeps(monkeypatch):
    done, sweep = [], tracking.SessionTracker.sweep

    def counted(tracker):
        done.append(sweep(tracker))
        return done[-1]

    monkeypatch.setattr(tracking.SessionTracker, "sweep", counted)
    return done


def stopped(nucleic, script="SAY: hello"):
    return nucleic.client.kill(nucleic.settle(nucleic.run(script)).id)


def test_an_empty_home_gives_an_empty_first_batch_and_starts_no_service(unstarted):
    with unstarted.client.watch() as watcher:
        assert next(iter(watcher)) == SessionChanges(sessions=[], gone=[])
        assert watcher.poll(0) is None
    assert not unstarted.client.service_status().running


@pytest.mark.long
@pytest.mark.parametrize("is_bus_lossy", [False, True])
def test_sessions_appear_change_and_go(nucleic, closing, request, is_bus_lossy):
    if is_bus_lossy:
        request.getfixturevalue("lossy_bus")
    old = stopped(nucleic)
    watched = CheckedWatcher(closing.enter_context(nucleic.client.watch()))
    assert watched.first.sessions == nucleic.client.sessions() != []

    new = nucleic.run("RUN: touch asked")
    watched.until_has(new, status="waiting")
    nucleic.client.deny(nucleic.approval(new).id)
    watched.until_has(new, status="idle")
    assert {each.id for batch in watched.batches for each in batch.sessions} == {new.id}

    nucleic.cli("rm", new.id)
    watched.until(lambda: new.id not in watched.sessions)
    nucleic.cli("rm", "--purge", "--force", old.id)
    watched.until(lambda: not watched.sessions)
    assert [id for batch in watched.batches for id in batch.gone] == [new.id, old.id]


def test_the_supervisor_announces_what_it_writes(nucleic, watched, monkeypatch):
    session = stopped(nucleic)
    watched.until_equal_to(nucleic.client)
    monkeypatch.setattr(tracking.SessionTracker, "_is_stale", lambda *_: False)
    assert nucleic.client.configure(session.id, approve="edits").worker_pid is None
    watched.until_has(session, approve="edits", status="stopped")


def test_it_outlasts_the_broker_and_the_supervisor(nucleic, watched):
    gate = nucleic.gate()
    session = nucleic.run(f"HOLD: {gate}")
    nucleic.until_holding(gate)
    watched.until_has(session, status="running")
    service = nucleic.client.service_status()
    nucleic.signal(service.supervisor_pid)
    nucleic.signal(service.broker_pid)
    gate.touch()
    watched.until_has(session, status="idle", turns=1)
    nucleic.start_service()
    nucleic.client.send(session.id, "SAY: again")
    watched.until_has(session, status="idle", turns=2)


def test_a_worker_that_dies_while_no_supervisor_runs_is_seen(nucleic, watched):
    gate = nucleic.gate()
    session = nucleic.run(f"HOLD: {gate}")
    nucleic.until_holding(gate)
    watched.until_equal_to(nucleic.client)
    nucleic.signal(nucleic.client.service_status().supervisor_pid)
    nucleic.signal(watched.sessions[session.id].worker_pid)
    assert "worker died" in watched.until_has(session, status="interrupted").reason
    gate.touch()


def test_a_worker_that_hangs_and_recovers_is_seen(nucleic, watched):
    nucleic.configure("unresponsive_after_s = 1")
    session = nucleic.settle(nucleic.run("SAY: hello"))
    watched.until_has(session, status="idle", health="ok")
    nucleic.signal(session.worker_pid, signal.SIGSTOP)
    watched.until_has(session, health="unresponsive")
    nucleic.signal(session.worker_pid, signal.SIGCONT)
    watched.until_has(session, health="ok")


def test_changes_that_write_no_row_are_seen(nucleic, watched):
    session = stopped(nucleic)
    watched.until_equal_to(nucleic.client)
    with Lock.acquire(nucleic.folder(session) / "lock", "worker", PATIENCE_S) as lock:
        watched.until_equal_to(nucleic.client)
        lock.announce(disk_full=True)
        watched.until_has(session, health="disk_full")
    watched.until_has(session, health="ok")

    records = nucleic.repo / ".git" / "worktrees"
    records.rename(aside := nucleic.root / "aside")
    watched.until_has(session, health="repository_missing")
    aside.rename(records)
    watched.until_has(session, health="ok")
    shutil.rmtree(Path(session.worktree))
    watched.until_has(session, health="worktree_missing", seq=session.seq)


def test_a_conflict_marks_both_sessions_until_one_is_removed(nucleic, watched):
    one = nucleic.settle(nucleic.run("WRITE: same.txt one", name="one", approve="edits"))
    two = nucleic.settle(nucleic.run("WRITE: same.txt two", name="two", approve="edits"))
    watched.until_has(one, conflicts=["two"])
    watched.until_has(two, conflicts=["one"])
    nucleic.cli("rm", "--force", two.id)
    watched.until_has(one, conflicts=[])


def test_it_works_without_a_usable_runtime_folder(nucleic, closing):
    session = stopped(nucleic)
    runtime = (nucleic.home / "runtime").resolve()
    runtime.chmod(0o755)
    try:
        watched = CheckedWatcher(closing.enter_context(nucleic.client.watch()))
    finally:
        runtime.chmod(0o700)
    with TranscriptWriter(Home.at(nucleic.home).session(session.id)) as journal:
        journal.record([e.Notice(code="note", text="a note", level="warning")])
    watched.until_has(session, seq=session.seq + 1)


def test_waiting_reads_again_only_the_session_that_changes(nucleic, reads, sweeps):
    quiet, gate = stopped(nucleic), nucleic.gate()
    busy = nucleic.run(f"HOLD: {gate}\nSAY: done")
    nucleic.until_holding(gate)
    sweeps.clear()
    with ThreadPoolExecutor(1) as pool:
        waited = pool.submit(nucleic.client.wait, quiet.id, busy.id, timeout_s=PATIENCE_S)
        until(lambda: len(sweeps) > 5 and not sweeps[-1], "a sweep that reads nothing")
        reads.clear()
        gate.touch()
        assert [session.status for session in waited.result()] == ["stopped", "idle"]
    assert set(reads) == {busy.id}


def test_waiting_ends_even_if_every_announcement_is_lost(nucleic, lossy_bus):
    sessions = [nucleic.run("SAY: hello") for _ in range(2)]
    ended = nucleic.client.wait(*(each.id for each in sessions), timeout_s=PATIENCE_S)
    assert [(each.status, each.turns) for each in ended] == [("idle", 1)] * 2


def test_the_spinner_of_wait_follows_its_session(nucleic, closing):
    gate = nucleic.gate()
    session = nucleic.run(f"HOLD: {gate}", name="task")
    nucleic.until_holding(gate)
    terminal = Terminal(nucleic.argv("wait", "task"), nucleic.env, nucleic.repo)
    closing.callback(terminal.close)
    terminal.see(f"task: {stage_label(nucleic.show(session).stage)}")
    gate.touch()
    assert terminal.exit_code() == 0


def test_waiting_for_many_sessions_takes_one_subscription_and_hears_only_of_them(tmp_path_factory):
    runtime = SimpleNamespace(subscribe_socket=tmp_path_factory.mktemp("bus") / "s")
    ids = [f"s{number}" for number in range(500)]
    with (
        bound(zmq.XPUB, runtime.subscribe_socket) as broker,
        contextlib.closing(StateSubscriber(runtime, ids)) as subscriber,
    ):
        assert broker.poll(1000 * PATIENCE_S)
        broker.recv()
        for session_id in ("stranger", ids[-1]):
            broker.send_multipart([state_topic(session_id), b""])
        assert until(lambda: subscriber.receive(1)) == {ids[-1]}
        assert not broker.poll(0)
