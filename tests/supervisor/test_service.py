"""The supervisor and the broker can be killed, stopped, paused and upgraded."""

import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgpack
import psutil
import pytest
import zmq

from nucleic.api import NucleicError, Session
from nucleic.broker.messages import SUPERVISOR, Reply, Request, pack, unpack, worker_address
from nucleic.broker.sockets import connected
from nucleic.core.limits import INBOX_COMMANDS_MAX, MESSAGE_BYTES_MAX
from nucleic.core.version import VERSION
from nucleic.processes.system import FORK_IS_SAFE
from nucleic.store.locks import Lock
from tests.support.harness import is_alive
from tests.support.reboots import reboot
from tests.support.service_fault_scenario import check_that_work_outlasts_each_fault
from tests.support.waiting import PATIENCE_S, until

pytestmark = pytest.mark.own_service

CHECKOUT = Path(__file__).resolve().parents[2]


def holding(nucleic, then=""):
    gate = nucleic.gate()
    session = nucleic.run(f"HOLD: {gate}\n{then}")
    nucleic.until_holding(gate)
    return nucleic.show(session), gate


@pytest.mark.long
def test_work_outlasts_the_supervisor_and_the_broker(nucleic):
    check_that_work_outlasts_each_fault(nucleic, "claude")


def install_older_release(folder):
    """A Python of its own, with a copy of this package under another version."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    [site] = folder.glob("lib/python*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    for source in project["tool"]["setuptools"]["package-dir"].values():
        shutil.copytree(CHECKOUT / source, site / "nucleic" / source)
    version = site / "nucleic" / "core" / "version.py"
    version.write_text(version.read_text().replace(f'"{VERSION}"', '"0.0.1.old"'))
    return folder / "bin" / "python", site / "nucleic"


@pytest.mark.long
def test_an_old_worker_works_on_after_its_code_is_gone_from_disk(unstarted):
    nucleic = unstarted
    python, package = install_older_release(nucleic.root / "old")
    (nucleic.repo / "zmq.py").write_text("raise SystemExit('imported from the repository')")
    argv = [python, "-P", "-m", "nucleic.cli", "run", "-d", "--agent=claude", "RUN: touch made"]
    started = subprocess.run(
        argv, env=nucleic.env, cwd=nucleic.repo, capture_output=True, text=True
    )
    session = Session(id=started.stdout.strip(), name="", status="starting")
    request = nucleic.approval(session)
    old = nucleic.show(session)
    assert nucleic.client.service_status().version == "0.0.1.old"

    assert nucleic.client.restart_service().version == VERSION
    shutil.rmtree(package)
    nucleic.client.approve(request.id)
    nucleic.settle(session)
    nucleic.signal(old.agent_pid)
    nucleic.until(session, lambda now: now.restarts == 1)
    assert "touch made" in nucleic.ask(session, "RECALL:")
    assert Path(old.worktree, "made").exists()
    assert nucleic.show(session).worker_pid == old.worker_pid
    nucleic.signal(old.worker_pid)
    assert nucleic.until_event(session, "worker_started", 2)["version"] == VERSION


def test_the_bus_takes_other_versions_messages_and_a_lost_reply_doubles_nothing(nucleic):
    session = nucleic.settle(nucleic.run("first"))

    def message(command_id, command, **changes):
        fields = {"id": command_id, "session": session.id, "command": command, "protocol": 1}
        return msgpack.packb(fields | {"deadline": time.monotonic() + 60} | changes)

    def exchange(*payloads):
        for payload in payloads:
            socket.send_multipart([worker_address(session.id), payload])
        assert socket.poll(PATIENCE_S * 1000)
        return msgpack.unpackb(socket.recv_multipart()[-1])

    send = b'{"kind": "send", "text": "second", "novel": 1}'
    with connected(zmq.DEALER, nucleic.home / "runtime" / "cmd", b"test") as socket:
        nucleic.client.resume(session.id)  # Its worker is on the bus.
        ignored = [
            b"\xc1",
            msgpack.packb([]),
            message(7, send),
            message("late", send, deadline=0.0),
        ]
        newer = exchange(*ignored, message("a", send, protocol=2))
        unknown = exchange(message("b", b'{"kind": "novel"}'))
        assert (newer["id"], unknown["id"]) == ("a", "b")
        assert newer["error"]["code"] == unknown["error"]["code"] == "unsupported_command"
        socket.send_multipart([worker_address(session.id), message("c", send, novel=1)])
        nucleic.until_event(session, "prompt_queued", 2)
    nucleic.client.send(session.id, "second", command_id="c")
    nucleic.settle(session)
    assert nucleic.prompts_received(session) == ["first", "second"]


@pytest.mark.long
def test_a_worker_that_dies_with_no_supervisor_is_shown_truly_and_then_recovered(nucleic):
    session, _ = holding(nucleic)
    nucleic.signal(nucleic.client.service_status().supervisor_pid)
    nucleic.signal(session.worker_pid)
    [listed] = nucleic.client.sessions()
    assert (listed.status, listed.worker_pid) == ("interrupted", None)
    assert not nucleic.client.service_status().running
    assert nucleic.settle(session).restarts == 1


@pytest.mark.parametrize("supervisor", ["alive", "dead"])
@pytest.mark.long
def test_after_a_stop_nothing_runs_or_goes_on_until_it_is_resumed(nucleic, supervisor):
    idle = nucleic.settle(nucleic.run("hello"))
    busy, _ = holding(nucleic)
    nucleic.client.send(busy.id, "SAY: queued")
    if supervisor == "dead":
        nucleic.signal(nucleic.client.service_status().supervisor_pid)
        nucleic.signal(busy.worker_pid)
    assert not nucleic.client.stop_service().running
    until(lambda: nucleic.processes() == [], "every process to end")

    nucleic.client.start_service()
    assert nucleic.client.resume(idle.id).worker_pid is None
    held = nucleic.settle(busy, "interrupted")
    assert (held.reason, held.queued_prompts) == ("the service was stopped", 1)
    nucleic.client.resume(busy.id)
    nucleic.settle(busy)
    assert nucleic.prompts_received(busy)[2:] == ["SAY: queued"]


@pytest.mark.long
def test_after_a_reboot_every_session_stands_truly_and_resumes(nucleic):
    nucleic.configure("max_running = 1")
    idle = nucleic.settle(nucleic.run("Remember heliotrope."))
    stopped = nucleic.client.kill(nucleic.settle(nucleic.run("hello")).id)
    asking = nucleic.run("RUN: touch never")
    request = nucleic.approval(asking)
    busy, _ = holding(nucleic)
    queued = nucleic.until(nucleic.run("SAY: at last"), lambda now: now.status == "queued")
    nucleic.until_event(queued, "worker_left")
    expected = {idle.id: "idle", stopped.id: "stopped"}
    expected |= dict.fromkeys([asking.id, busy.id, queued.id], "interrupted")
    handed_over = len(nucleic.acts("prompt"))

    reboot(nucleic)
    assert {s.id: s.status for s in nucleic.client.sessions()} == expected
    assert nucleic.client.approvals() == []
    nucleic.client.start_service()
    for session, departures in ((idle, 1), (asking, 1), (busy, 1), (queued, 2)):
        assert nucleic.until_event(session, "worker_left", departures)["reason"] == "reboot"
    assert {s.id: s.status for s in nucleic.client.sessions()} == expected
    assert len(nucleic.acts("prompt")) == handed_over
    with pytest.raises(NucleicError, match="abandoned"):
        nucleic.client.approve(request.id)

    nucleic.cli("resume", "--interrupted")
    for session in (asking, busy, queued):
        assert nucleic.settle(session).restarts == 0
        assert "account_changed" not in nucleic.notice_codes(session)
    assert nucleic.prompts_received(queued) == ["SAY: at last"]
    nucleic.client_with(ANTHROPIC_API_KEY="another").send(idle.id, "RECALL:")
    nucleic.settle(idle)
    assert "heliotrope" in nucleic.client.reply(idle.id)
    assert "account_changed" in nucleic.notice_codes(idle)


def test_silence_marks_a_session_and_kills_nothing(nucleic):
    nucleic.configure("unresponsive_after_s = 0.3")
    session, gate = holding(nucleic)
    service = nucleic.client.service_status()
    for asleep in ([session.worker_pid], [session.worker_pid, service.supervisor_pid]):
        for pid in asleep:
            nucleic.signal(pid, signal.SIGSTOP)
        nucleic.until(session, lambda now: now.health == "unresponsive")
        for pid in asleep:
            nucleic.signal(pid, signal.SIGCONT)
        nucleic.until(session, lambda now: now.health == "ok")
    gate.touch()
    after = nucleic.settle(session)
    assert (after.worker_pid, after.agent_pid) == (session.worker_pid, session.agent_pid)
    assert nucleic.client.service_status() == service


@pytest.mark.long
def test_a_damaged_session_is_kept_and_the_others_recover(nucleic):
    damaged, _ = holding(nucleic)
    torn, _ = holding(nucleic)
    nucleic.signal(nucleic.client.service_status().supervisor_pid)
    for session in (damaged, torn):
        nucleic.signal(session.worker_pid)
    (nucleic.folder(damaged) / "transcript.ndjson").write_bytes(b"")
    with (nucleic.folder(torn) / "transcript.ndjson").open("ab") as transcript:
        transcript.write(b'{"session":"half a row')
    (nucleic.home / "sessions" / "empty").mkdir()

    nucleic.settle(torn)
    assert "torn_tail" in nucleic.notice_codes(torn)
    health = {session["name"]: session["health"] for session in nucleic.json("ls")}
    assert health == {damaged.name: "damaged", "empty": "damaged", torn.name: "ok"}
    assert "damaged" in nucleic.cli("send", damaged.name, "hello", code=4).stderr
    nucleic.cli("wait", damaged.name, code=4)
    assert Path(damaged.worktree, "README.md").exists()
    until(lambda: not is_alive(damaged.agent_pid), "its agent to end")


def test_many_commands_start_one_service_in_a_home_with_a_long_path(machine):
    nucleic = machine(home_name="é home " + "x" * 150)
    with ThreadPoolExecutor(4) as pool:
        statuses = set(pool.map(lambda _: nucleic.client.start_service(), range(4)))
    assert len(statuses) == 1
    nucleic.settle(nucleic.run("hello"))


@pytest.mark.long
def test_the_service_gets_over_a_runtime_folder_that_was_cleaned(nucleic):
    session = nucleic.settle(nucleic.run("hello"))
    shutil.rmtree((nucleic.home / "runtime").readlink())
    assert "hello" in nucleic.ask(session, "RECALL:")
    assert nucleic.show(session).worker_pid == session.worker_pid
    assert os.stat(nucleic.home / "runtime").st_mode & 0o777 == 0o700


@pytest.mark.long
def test_commands_past_the_bounds_are_refused_at_once(nucleic):
    session = nucleic.run("RUN: touch made")
    request = nucleic.approval(session)
    with pytest.raises(NucleicError, match="over the limit"):
        nucleic.client.approve(request.id, input={"command": "x" * MESSAGE_BYTES_MAX})

    # A monitor that is waiting for a hung process lets commands pile up behind it.
    nucleic.client.kill(session.id)
    lock = Lock.acquire(nucleic.folder(session) / "lock", "test", PATIENCE_S)
    with lock, connected(zmq.DEALER, nucleic.home / "runtime" / "cmd", b"test") as socket:
        deadline = time.monotonic() + 60
        for number in range(INBOX_COMMANDS_MAX + 1):
            kill = Request(str(number), session.id, deadline, b'{"kind": "kill"}')
            socket.send_multipart([SUPERVISOR, pack(kill)])
        assert socket.poll(PATIENCE_S * 1000)
        reply = unpack(Reply, socket.recv_multipart()[-1])
    assert (reply.id, reply.error["code"]) == (str(INBOX_COMMANDS_MAX), "busy")


@pytest.mark.skipif(not FORK_IS_SAFE, reason="workers are not forked here")
def test_a_stop_also_ends_a_spare_that_hangs_over_a_restart(nucleic):
    session, _ = holding(nucleic)
    spare = psutil.Process(session.worker_pid).parent()
    nucleic.signal(spare.pid, signal.SIGSTOP)
    nucleic.signal(session.worker_pid)
    nucleic.client.stop_service()
    assert not is_alive(spare.pid)
    assert nucleic.show(session).status == "interrupted"
