"""Nucleic's macOS code for processes, run against the stand-in in `macos_stand_in.py`."""

import json
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from nucleic.processes import system, tree
from nucleic.processes.identity import Identity
from nucleic.processes.launcher import script_spec
from nucleic.processes.scripts import run_script
from tests.processes import macos_stand_in as macos
from tests.support.harness import is_alive
from tests.support.waiting import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in reads /proc")


@pytest.fixture
def mac(monkeypatch, tmp_path):
    """This process, and every service that it starts, takes the machine for a Mac."""
    mac = macos.Mac(tmp_path)
    monkeypatch.setattr(sys, "executable", mac.python())
    macos.enter(tmp_path, lambda *change: monkeypatch.setattr(*change, raising=False))
    return mac


@pytest.fixture
def stranger():
    with subprocess.Popen(["/bin/sleep", "900"]) as process:
        yield process
        process.kill()


def holding(nucleic, first=""):
    gate = nucleic.gate()
    session = nucleic.run(f"{first}\nHOLD: {gate}")
    if first.startswith("RUN:"):
        nucleic.client.approve(nucleic.approval(session).id)
    nucleic.until_holding(gate)
    return nucleic.show(session), gate


def pid_in(file):
    return int(until(lambda: file.exists() and file.read_text()))


@pytest.mark.long
def test_a_clock_step_loses_no_process(unstarted, mac):
    session, _ = holding(unstarted)
    before = unstarted.client.service_status()
    mac.step_clock(-3600)
    assert unstarted.client.service_status() == before
    unstarted.client.stop_service()
    assert not any(map(is_alive, (before.supervisor_pid, session.worker_pid, session.agent_pid)))


def test_a_start_time_that_the_first_release_recorded_after_a_step_is_recognised(mac, stranger):
    mac.step_clock(128)
    recorded = psutil.Process(stranger.pid).create_time()
    mac.step_clock(0)  # A process that started after the step sees none.
    assert Identity(stranger.pid, recorded, system.boot_id()).is_alive()
    for another in (recorded + 1e-6, recorded - 129):
        assert not Identity(stranger.pid, another, system.boot_id()).is_alive()
    assert not Identity(stranger.pid, recorded, "another boot").is_alive()


def test_a_step_is_recognised_although_adding_it_rounded_the_start_time(mac):
    assert (1008.15 + 128) - 1008.15 != 128
    assert system.is_same_start(1008.15 + 128, 1008.15)


@pytest.mark.parametrize("code", [0, 3])
def test_a_script_that_cannot_be_reaped_at_once_still_gives_its_code(mac, code):
    assert run_script(script_spec("setup", f"exit {code}", "/", {})).code == code


def test_a_script_that_runs_out_of_time_is_still_reported_so(mac, monkeypatch):
    monkeypatch.setattr("nucleic.processes.scripts.TIMEOUT_S", 0.2)
    assert run_script(script_spec("setup", "/bin/sleep 900", "/", {})).code is None


@pytest.mark.long
def test_an_agent_that_cannot_be_reaped_at_once_still_gives_its_code(unstarted, mac):
    session, _ = holding(unstarted)
    unstarted.signal(session.agent_pid)
    assert unstarted.until_event(session, "agent_exited")["code"] == -signal.SIGKILL


def test_what_a_script_leaves_is_ended_though_its_environment_is_hidden(mac, stranger, tmp_path):
    run_script(
        script_spec(
            "setup", "/bin/sleep 60 & echo $! > pid", str(tmp_path), {tree.MARKER: str(tmp_path)}
        )
    )
    left = pid_in(tmp_path / "pid")
    assert is_alive(left) and system.variable(left, tree.MARKER) is None
    tree.end(str(tmp_path))
    assert (is_alive(left), stranger.poll()) == (False, None)


@pytest.mark.skipif(not shutil.which("node"), reason="it needs Node")
def test_a_retitled_node_is_found_by_its_environment_and_never_by_an_argument(mac, closing):
    def node(script, *arguments, **env):
        argv = [shutil.which("node"), "-e", f"{script}; console.log(); setInterval(Date, 1e3)"]
        process = subprocess.Popen([*argv, *arguments], env=env, stdout=subprocess.PIPE)
        closing.enter_context(process)
        closing.callback(process.kill)
        process.stdout.readline()
        return process

    marker = str(mac.folder)
    retitled = node("process.title = 'npm'", **{tree.MARKER: marker})
    node("0", f"{tree.MARKER}={marker}")
    assert [process.pid for process in tree.members(marker)] == [retitled.pid]


@pytest.mark.parametrize("error", [SystemError, OSError])
def test_a_process_whose_details_cannot_be_read_is_still_ended(mac, stranger, monkeypatch, error):
    for method in ("cmdline", "environ"):
        monkeypatch.setattr(psutil.Process, method, lambda _: (_ for _ in ()).throw(error()))
    assert tree.end("no such marker", known=[Identity.of(stranger.pid)]) == set()
    assert stranger.wait() == -signal.SIGTERM


@pytest.mark.long
@pytest.mark.parametrize("killed", ["agent", "worker", "worker and supervisor"])
def test_an_orphan_with_a_hidden_environment_ends_with_its_agent(unstarted, mac, stranger, killed):
    nucleic, gate, pid_file = unstarted, unstarted.gate(), unstarted.gate()
    # As with Claude Code, the command has an OS session of its own. Its shell then exits.
    wait = f"until test -e {gate}; do sleep 0.05; done"
    command = f"setsid sh -c 'sleep 60 & echo $! > {pid_file}; {wait}' > /dev/null 2>&1"
    last_gate = nucleic.gate()
    session = nucleic.run(f"RUN: {command}\nHOLD: {last_gate}")
    nucleic.client.approve(nucleic.approval(session).id)
    orphan, record = pid_in(pid_file), nucleic.folder(session) / "processes.json"
    until(lambda: record.exists() and orphan in [p["pid"] for p in json.loads(record.read_text())])
    gate.touch()
    nucleic.until_holding(last_gate)
    session = nucleic.show(session)
    assert psutil.Process(orphan).ppid() != session.worker_pid

    if killed == "worker and supervisor":
        nucleic.signal(nucleic.client.service_status().supervisor_pid)
        nucleic.signal(session.worker_pid)
        nucleic.client.stop_service()
        assert not record.exists()
    else:
        nucleic.signal(session.agent_pid if killed == "agent" else session.worker_pid)
        nucleic.until_event(session, "agent_started", 2)
    assert (is_alive(orphan), stranger.poll()) == (False, None)


@pytest.mark.long
def test_a_stale_record_with_a_strangers_pid_ends_nothing(unstarted, mac, stranger):
    session, _ = holding(unstarted)
    unstarted.signal(unstarted.client.service_status().supervisor_pid)
    unstarted.signal(session.worker_pid)
    record = unstarted.folder(session) / "processes.json"
    stale = vars(Identity.of(stranger.pid))
    stale["start_time"] -= 5
    record.write_text(json.dumps([stale]))
    unstarted.client.stop_service()
    assert (is_alive(session.agent_pid), stranger.poll()) == (False, None)


@pytest.mark.long
def test_the_mac_is_kept_awake_while_a_turn_runs_and_not_while_it_waits(unstarted, mac):
    assertions = mac.install_caffeinate(unstarted.root / "bin")
    first, second = unstarted.gate(), unstarted.gate()
    session = unstarted.run(f"HOLD: {first}\nRUN: touch made\nHOLD: {second}")
    unstarted.until_holding(first)
    assert until(assertions) == [["-i", "-w", str(unstarted.show(session).worker_pid)]]
    first.touch()
    request = unstarted.approval(session)
    until(lambda: not assertions())
    unstarted.client.approve(request.id)
    until(assertions)
    second.touch()
    assert unstarted.settle(session).worker_pid is not None
    until(lambda: not assertions())


@pytest.mark.long
def test_keeping_awake_ends_with_the_worker_and_can_be_turned_off(unstarted, mac):
    assertions = mac.install_caffeinate(unstarted.root / "bin")
    session, _ = holding(unstarted)
    until(assertions)
    unstarted.configure("keep_awake = false")
    until(lambda: not assertions())
    unstarted.configure("")
    until(assertions)
    unstarted.signal(unstarted.client.service_status().supervisor_pid)
    unstarted.signal(session.worker_pid)
    until(lambda: not assertions())
