"""All that an agent started ends with it, and nothing else does."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from nucleic.processes.identity import Identity
from tests.support.harness import SCRIPTS, is_alive
from tests.support.waiting import until

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs a subreaper")


def with_detached_child(nucleic, then=""):
    gate, pid_file = nucleic.gate(), nucleic.gate()
    session = nucleic.run(f"DETACH: {pid_file}\n{then}\nHOLD: {gate}")
    nucleic.until_holding(gate)
    return nucleic.show(session), int(until(lambda: pid_file.exists() and pid_file.read_text()))


def test_a_detached_child_ends_with_its_own_agent_worker_or_session(nucleic):
    sessions, children = zip(*(with_detached_child(nucleic) for _ in range(3)), strict=True)
    nucleic.signal(sessions[0].agent_pid)  # The child holds stdout open, so no EOF comes.
    nucleic.until_event(sessions[0], "agent_started", 2)
    assert [is_alive(child) for child in children] == [False, True, True]
    nucleic.signal(sessions[1].worker_pid)
    nucleic.until_event(sessions[1], "agent_started", 2)
    assert [is_alive(child) for child in children] == [False, False, True]
    nucleic.client.kill(sessions[2].id)
    assert not is_alive(children[2])


@linux_only
@pytest.mark.parametrize("worker", ["well", "hung"])
@pytest.mark.long
def test_kill_ends_what_ignores_term_or_hides_and_holds_up_no_other(nucleic, worker):
    other = nucleic.run("RUN: touch made")
    gate, pid_file = nucleic.gate(), nucleic.gate()
    hide = f"(env -i setsid /bin/sleep 900 > /dev/null 2>&1 & echo $! > {pid_file})"
    session = nucleic.run(f"RUN: {hide}\nIGNORE_TERM:\nHOLD: {gate}")
    nucleic.client.approve(nucleic.approval(session).id)
    nucleic.until_holding(gate)
    session, request = nucleic.show(session), nucleic.approval(other)
    hidden = Identity.of(int(pid_file.read_text()))
    if worker == "hung":
        with (nucleic.folder(session) / "lock").open() as lock:
            assert json.load(lock)["process"]["pid"] == session.worker_pid
        freeze = subprocess.Popen(
            [sys.executable, "-c", _FREEZE, str(session.worker_pid)], stdout=subprocess.PIPE
        )
        assert freeze.stdout.readline() == b"frozen\n"

    with ThreadPoolExecutor() as pool:
        killing = pool.submit(nucleic.client.kill, session.id)
        until(lambda: killing.done() or (nucleic.folder(session) / "kill").exists())
        nucleic.client.approve(request.id)
        nucleic.settle(other)
        assert killing.result().status == "stopped"
    assert not any(map(is_alive, (session.worker_pid, session.agent_pid)))
    assert not hidden.is_alive()
    assert [row["outcome"] for row in nucleic.events(session, "turn_finished")] == ["interrupted"]
    if worker == "hung":
        freeze.communicate()


# SIGSTOP alone would not do, since `kill` sends SIGCONT. This stops it again and again.
_FREEZE = """
import signal, sys, time
from nucleic.processes.identity import Identity
worker = Identity.of(int(sys.argv[1]))
worker.signal(signal.SIGSTOP)
print("frozen", flush=True)
while worker.is_alive():
    worker.signal(signal.SIGSTOP)
    time.sleep(0.0005)
"""


@pytest.mark.long
def test_a_kill_that_was_only_intended_is_carried_out_by_the_next_supervisor(nucleic):
    session, child = with_detached_child(nucleic)
    nucleic.signal(nucleic.client.service_status().supervisor_pid)
    (nucleic.folder(session) / "kill").touch()
    nucleic.signal(session.worker_pid)
    assert nucleic.show(session).status == "stopped"
    nucleic.client.start_service()
    nucleic.until_event(session, "session_stopped")
    assert not is_alive(child)
    assert len(nucleic.events(session, "worker_started")) == 1


@pytest.mark.long
def test_a_stale_record_with_a_strangers_pid_is_never_signalled(nucleic):
    session, _ = with_detached_child(nucleic)
    service = nucleic.client.service_status()
    pids = (service.supervisor_pid, service.broker_pid, session.worker_pid)
    for pid in pids:
        nucleic.signal(pid)
    with subprocess.Popen(["sleep", "900"], env={"PATH": nucleic.env["PATH"]}) as stranger:
        try:
            own_files = filter(Path.is_file, nucleic.folder(session).iterdir())
            for file in [*nucleic.home.glob("*.lock"), *own_files]:
                text = file.read_text()
                for pid in (*pids, session.agent_pid):
                    for key in ('pid":', 'pid": '):
                        text = text.replace(f"{key}{pid},", f"{key}{stranger.pid},")
                file.write_text(text)
            assert nucleic.events(session, "worker_started")[0]["pid"] == stranger.pid
            assert nucleic.settle(session).restarts == 1
            nucleic.client.kill(session.id)
            nucleic.client.stop_service()
            assert stranger.poll() is None
        finally:
            stranger.send_signal(signal.SIGKILL)


@pytest.mark.long
def test_a_service_that_an_agent_started_is_no_part_of_its_tree(nucleic):
    session = nucleic.run(f"RUN: {SCRIPTS}/nucleic service restart")
    before = nucleic.client.service_status()
    nucleic.client.approve(nucleic.approval(session).id)
    nucleic.until_event(session, "turn_finished")
    started = nucleic.client.service_status()
    assert started.supervisor_pid not in (None, before.supervisor_pid)
    nucleic.client.kill(session.id)
    assert nucleic.client.service_status() == started
