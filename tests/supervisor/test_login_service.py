"""The service under a login manager. The managers are stand-ins."""

import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from nucleic.api import Client, NucleicError
from tests.support.login_manager import StandIn, job_in
from tests.support.waiting import PATIENCE_S, until


@pytest.fixture
def nucleic(machine):
    return machine(home_name='my "100%h" $HOME\\é')


@pytest.fixture(params=["systemd", "launchd"])
def manager(nucleic, request):
    return StandIn.on_path_of(nucleic, request.param)


@pytest.fixture
def systemd(nucleic):
    return StandIn.on_path_of(nucleic, "systemd")


def supervisor(nucleic):
    return nucleic.client.service_status().supervisor_pid


def unit_files(nucleic):
    return [file for file in Path(nucleic.env["HOME"]).rglob("*nucleic*") if not file.is_dir()]


def held_turn(nucleic, agent="claude"):
    gate = nucleic.gate()
    session = nucleic.run(f"HOLD: {gate}", agent)
    nucleic.until_holding(gate)
    return nucleic.show(session), gate


def assert_it_ran_on(nucleic, session, gate):
    gate.touch()
    after = nucleic.settle(session)
    assert (after.worker_pid, after.agent_pid) == (session.worker_pid, session.agent_pid)
    assert (after.restarts, len(nucleic.prompts_received(session))) == (0, 1)


@pytest.mark.long
def test_restarting_the_units_own_command_leaves_two_turns_running_and_adopts_them(nucleic):
    shutil.rmtree(nucleic.home)
    argv, env = job_in(nucleic.cli("service", "install", "--print").stdout)
    assert not nucleic.home.exists()

    def start_unit():
        limited = ["/bin/sh", "-c", 'ulimit -Sn 256; exec "$@"', "sh", *argv]
        main = subprocess.Popen(limited, env=env | {"HOME": nucleic.env["HOME"]}, cwd="/")
        until(lambda: supervisor(nucleic) == main.pid)
        nucleic.client.start_service()
        return main

    nucleic.client.start_service()  # Records the harness's runtime folder, as installing would.
    nucleic.client.stop_service()
    main = start_unit()
    turns = [held_turn(nucleic, agent) for agent in ("claude", "codex")]
    main.terminate()
    assert main.wait(PATIENCE_S) == 0  # Anything else, and the manager would start it again.
    main = start_unit()

    for session, gate in turns:
        assert_it_ran_on(nucleic, session, gate)
    if hasattr(psutil, "RLIMIT_NOFILE"):
        broker = psutil.Process(nucleic.client.service_status().broker_pid)
        assert broker.rlimit(psutil.RLIMIT_NOFILE)[0] > 256
    nucleic.signal(session.worker_pid)  # Only a supervisor that adopted it would see this.
    nucleic.until(session, lambda now: now.restarts == 1)
    assert supervisor(nucleic) == main.pid
    main.terminate()
    main.wait(PATIENCE_S)


@pytest.mark.long
def test_a_turn_runs_on_through_install_a_crash_restart_and_uninstall(nucleic, manager):
    turn = held_turn(nucleic)
    assert not manager.get("was_called")

    login = nucleic.json("service", "install")
    assert (login["manager"], login["installed"]) == (manager.get("name"), True)
    assert Path(login["file"]).read_text() == login["text"]
    first = supervisor(nucleic)
    assert manager.get("enabled") and manager.runs(first)

    nucleic.signal(first)
    second = until(lambda: supervisor(nucleic))
    nucleic.client.restart_service()
    assert supervisor(nucleic) not in (first, second) and manager.runs(supervisor(nucleic))

    assert nucleic.json("service", "uninstall")["installed"] is False
    assert (unit_files(nucleic), manager.get("watcher")) == ([], None)
    assert nucleic.client.service_status().running
    assert_it_ran_on(nucleic, *turn)


@pytest.mark.long
def test_stop_stays_stopped_and_a_command_starts_it_through_the_manager(nucleic, manager):
    nucleic.client.install_service()
    nucleic.client.stop_service()
    assert manager.get("watcher") is None
    until(lambda: not nucleic.processes())

    nucleic.settle(nucleic.run("hello"))
    assert manager.runs(supervisor(nucleic))


@pytest.mark.long
def test_with_the_manager_out_of_reach_every_command_still_works(nucleic, manager):
    nucleic.client.install_service()
    manager.set(refuses=["*"])
    nucleic.client.stop_service()
    until(lambda: not nucleic.processes())

    assert not manager.runs(nucleic.client.start_service().supervisor_pid)
    [finding] = [f for f in nucleic.client.doctor() if f.check == "login"]
    assert (finding.level, "No medium found" in finding.message) == ("warning", True)
    nucleic.client.uninstall_service()
    assert unit_files(nucleic) == []


@pytest.mark.long
def test_installing_says_what_a_logout_would_end(nucleic, systemd):
    assert nucleic.client.install_service().caveats == ()
    systemd.set(Linger="no", KillUserProcesses="yes")
    told = nucleic.cli("service", "install").stderr
    assert "fix: loginctl enable-linger" in told and "KillUserProcesses is on" in told
    assert systemd.runs(supervisor(nucleic))


@pytest.mark.parametrize("present", [False, True])
def test_with_no_login_manager_nothing_is_made(nucleic, present):
    shutil.rmtree(nucleic.home)
    if present:
        StandIn.on_path_of(nucleic, "systemd").set(refuses=["*"])
    told = nucleic.cli("service", "install", code=1).stderr
    assert "no login manager answers" in told
    assert ("No medium found" if present else "is not on the PATH") in told
    assert nucleic.client.uninstall_service().installed is False
    assert (unit_files(nucleic), nucleic.home.exists()) == ([], False)


@pytest.mark.parametrize("refused", [["enable"], ["start", "kickstart"]], ids=["enable", "start"])
@pytest.mark.long
def test_an_install_that_fails_halfway_is_undone(nucleic, manager, refused):
    nucleic.client.start_service()
    manager.set(refuses=refused)
    with pytest.raises(NucleicError, match=r"was undone.*No medium found"):
        nucleic.client.install_service()
    assert (unit_files(nucleic), manager.get("watcher")) == ([], None)
    assert not (nucleic.home / "login.json").exists()
    assert nucleic.client.service_status().running


@pytest.mark.long
def test_a_failed_reinstall_keeps_the_earlier_unit(nucleic, systemd):
    earlier = nucleic.client.install_service()
    systemd.set(refuses=["enable"])
    with pytest.raises(NucleicError, match="was undone"):
        nucleic.client_with(PYTHONUSERBASE="/elsewhere").install_service()
    assert Path(earlier.file).read_text() == earlier.text
    assert systemd.runs(supervisor(nucleic))


@pytest.mark.long
def test_a_copy_of_a_home_leaves_the_originals_unit_alone(nucleic, systemd):
    nucleic.client.install_service()
    before, copy = supervisor(nucleic), nucleic.root / "copy"
    shutil.copytree(nucleic.home, copy, symlinks=True)
    Client(copy, env=nucleic.env).uninstall_service()
    assert (len(unit_files(nucleic)), supervisor(nucleic)) == (1, before)


@pytest.mark.long
def test_a_unit_whose_python_is_gone_is_reported_and_passed_over(nucleic, systemd, monkeypatch):
    python = nucleic.root / "python"
    python.write_text(f'#!/bin/sh\nexec {nucleic.argv()[0].removesuffix("nucleic")}python "$@"\n')
    python.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setattr("sys.executable", str(python))
        nucleic.client.install_service()
    python.unlink()

    [finding] = [f for f in nucleic.client.doctor() if f.level == "problem"]
    assert (str(python) in finding.message, finding.fix) == (True, "nucleic service install")
    assert not systemd.runs(nucleic.client.restart_service().supervisor_pid)
