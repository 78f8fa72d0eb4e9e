"""A quick command does the same on a command server as in a process of its own."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from nucleic.cli import thin_client
from nucleic.cli.server.eligibility import needs_own_process
from nucleic.cli.server.job import _set_environment
from nucleic.cli.server.loaded_code import LoadedCode
from nucleic.processes.tree import MARKER
from nucleic.store.home import Home
from nucleic.store.runtime import agent_marker
from nucleic.supervisor.command_servers import FREE_SERVERS_MAX, SERVERS_MAX
from tests.support.command_servers import (
    LIST_IMPORTS,
    OWN_PROCESS,
    command_servers,
    until_served,
    was_served,
)
from tests.support.terminal import Terminal
from tests.support.waiting import PATIENCE_S, until


@pytest.fixture
def served(nucleic):
    until_served(nucleic)
    return nucleic


def on_server(nucleic, *args, env=None, **options):
    done = nucleic.cli(*args, env=LIST_IMPORTS | (env or {}), **options)
    assert was_served(done.stderr), args
    lines = done.stderr.splitlines(keepends=True)
    done.stderr = "".join(line for line in lines if not line.startswith("import time:"))
    return done


def servers_in(nucleic, folder):
    """A server is in its client's folder for as long as it runs the command."""
    found = []
    for pid in command_servers(nucleic):
        with contextlib.suppress(psutil.Error):
            found += [pid] if psutil.Process(pid).cwd() == str(folder) else []
    return found


def held_session(nucleic):
    gate = nucleic.gate()
    session = nucleic.run(f"HOLD: {gate}", name="held")
    nucleic.until_holding(gate)
    return session, gate


@contextlib.contextmanager
def waiting(nucleic, *args):
    """Gives a `wait` that is under way, and the pid of its server."""
    folder = nucleic.gate()
    folder.mkdir()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    argv = nucleic.argv("wait", "held", *args)
    with subprocess.Popen(argv, env=nucleic.env, cwd=folder, text=True, **pipes) as client:
        try:
            [server] = until(lambda: servers_in(nucleic, folder), "the server to begin")
            yield client, server
        finally:
            client.kill()


def test_output_and_exit_codes_are_those_of_a_process_of_its_own(served):
    served.approval(served.run("SAY: héllo 数据\nRUN: touch made", name="one"))
    (served.repo / "file").touch()
    tab = {"_NUCLEIC_COMPLETE": "bash_complete", "COMP_CWORD": "2", "COMP_WORDS": "nucleic show o"}
    cases = [
        (["path", "one"], {}),
        (["logs", "one", "-n", "20"], {"TZ": "Asia/Tokyo"}),
        (["approvals", "--json"], {}),
        (["metrics", "--prometheus"], {}),
        (["unsend", "-h"], {}),
        (["wait", "one", "--until", "never"], {}),
        (["show", "absent", "--json"], {}),
        ([], tab),
        # Completion must not have changed what this option takes. The table would show ages.
        (["ls", "--repo", "file", "--json"], {}),
    ]
    for args, env in cases:
        ours = on_server(served, *args, env=env, code=None)
        own = served.cli(*args, env=env | OWN_PROCESS, code=ours.returncode)
        assert (ours.stdout, ours.stderr) == (own.stdout, own.stderr) != ("", "")


def test_a_command_has_its_clients_folder_and_environment_and_leaves_neither_behind(served):
    session = served.run("RUN: touch made", name="one")
    request = served.approval(session)
    assert len(json.loads(on_server(served, "ls", "--repo", ".", "--json").stdout)) == 1
    of_agent = {MARKER: agent_marker(Home.at(served.home), session.id)}
    assert "An agent may not" in on_server(served, "approve", "one", env=of_agent, code=5).stderr
    assert request.id in on_server(served, "approve", "one").stdout
    on_server(served, "wait", "one")
    assert Path(session.worktree, "made").exists()
    assert not servers_in(served, served.repo)


def test_one_commands_temporary_folder_is_not_kept_for_the_next(tmp_path):
    own = dict(os.environ)
    try:
        for name in ("first", "second"):
            (tmp_path / name).mkdir()
            _set_environment(own | {"TMPDIR": str(tmp_path / name)})
            assert tempfile.gettempdir() == str(tmp_path / name)
    finally:
        _set_environment(own)


@pytest.mark.own_service
def test_a_server_is_used_again_and_holds_no_more_for_it(served):
    session = served.settle(served.run("SAY: hi", name="one"))

    def use_all():
        for args in (["send", "one", "SAY: more"], ["wait", "one"], ["logs", "one"], ["ls"]):
            served.cli(*args)
        served.cli("search", "more")
        served.settle(session)

    def descriptors():
        return psutil.Process(server).num_fds()

    server = min(command_servers(served))
    use_all()
    before = descriptors()
    use_all(), use_all()
    until(lambda: descriptors() <= before, "the server to close what it opened")


@pytest.mark.parametrize(
    ("line", "is_own"),
    [
        ("logs one -n 5", False),
        ("logs one -fn5", True),
        ("ls --all-hosts", True),
        ("show one --host desk", True),
        ("send one --wait hi", True),
        ("send one -- --wait", False),
        ("send one -", True),
        ("send one hi --attach /dev/fd/63", True),
        ("approve", True),
        ("deny -m no", True),
        ("deny one -m no", False),
        ("answer one", True),
        ("answer one yes", False),
        ("merge one", True),
    ],
)
def test_what_stays_or_reads_the_terminal_is_left_to_the_client(line, is_own):
    assert needs_own_process(line.split()) == is_own


def test_a_command_that_a_server_declines_is_run_once_by_the_client(served):
    session = served.settle(served.run("SAY: hi", name="one"))
    done = served.cli("send", "one", "-", stdin="SAY: piped", env=LIST_IMPORTS)
    served.settle(session)
    assert not was_served(done.stderr)
    assert served.prompts_received(session) == ["SAY: hi", "SAY: piped"]


def test_an_agent_that_clears_its_environment_still_may_not_approve(served):
    request = served.approval(served.run("RUN: touch made"))
    kept = " ".join(f"{name}={value}" for name, value in (served.env | LIST_IMPORTS).items())
    command = f"{shutil.which('env')} -i {kept} {served.argv()[0]} approve {request.id} 2> told"
    other = served.run(f"RUN: {command}")
    served.client.approve(served.approval(other).id)
    told = Path(served.settle(other).worktree, "told").read_text()
    assert was_served(told) and "An agent may not" in told
    assert [each.id for each in served.client.approvals()] == [request.id]


def test_ctrl_c_reaches_the_command(served):
    held_session(served)
    with waiting(served) as (client, server):
        until(lambda: psutil.Process(server).num_threads() > 2, "the wait to begin")
        client.send_signal(signal.SIGINT)
        _, told = client.communicate(timeout=PATIENCE_S)
    assert client.returncode == 130 and "Traceback" not in told


def test_after_ctrl_z_nothing_is_printed_until_fg(served, closing):
    session, gate = held_session(served)
    env = served.env | {"PS1": "ready> "}
    terminal = Terminal(["/bin/bash", "--norc", "-i"], env, served.repo)
    closing.callback(terminal.close)
    terminal.type(f"{served.argv()[0]} wait held --json\n")
    [server] = until(lambda: servers_in(served, served.repo), "the server to begin")
    until(lambda: psutil.Process(server).num_threads() > 2, "the wait to begin")
    terminal.type("\x1a")
    terminal.see("Stopped")
    gate.touch()
    served.settle(session)
    terminal.type("echo still $((1 + 1))\n")
    terminal.see("still 2")
    assert '"status"' not in terminal.text
    terminal.type("fg; echo code $?; exit\n")
    terminal.see("code 0")
    assert '"status": "idle"' in terminal.text.replace("\n", "")


def test_a_killed_client_ends_its_command_and_a_killed_server_is_reported(served):
    held_session(served)
    with waiting(served) as (client, server):
        client.kill()
        until(lambda: not psutil.pid_exists(server), "the server to end")
    until_served(served)
    with waiting(served, "--json") as (client, server):
        served.signal(server)
        _, told = client.communicate(timeout=PATIENCE_S)
    assert (client.returncode, json.loads(told)["error"]["code"]) == (1, "outcome_unknown")


@pytest.mark.own_service
def test_no_command_waits_for_a_server_that_is_stopped(served):
    for pid in command_servers(served):
        served.signal(pid, signal.SIGSTOP)
    assert not was_served(served.cli("ls", env=LIST_IMPORTS).stderr)
    until_served(served)


@pytest.mark.long
@pytest.mark.own_service
def test_busy_servers_are_joined_by_others_up_to_a_limit_and_outlive_a_restart(served):
    _, gate = held_session(served)
    with contextlib.ExitStack() as stack:
        clients = []
        for _ in range(SERVERS_MAX):
            until_served(served)
            clients.append(stack.enter_context(waiting(served))[0])
        assert not was_served(served.cli("ls", env=LIST_IMPORTS).stderr)
        assert len(command_servers(served)) == SERVERS_MAX
        for client in clients[1:]:
            client.kill()
        served.cli("service", "restart")
        gate.touch()
        assert clients[0].wait(PATIENCE_S) == 0
    until(lambda: len(command_servers(served)) <= FREE_SERVERS_MAX, "the servers to end")


def test_nothing_is_sent_to_a_folder_that_others_can_write(served):
    runtime = (served.home / "runtime").readlink()
    runtime.chmod(0o777)
    try:
        assert not was_served(served.cli("ls", env=LIST_IMPORTS, code=None).stderr)
    finally:
        runtime.chmod(0o700)


@pytest.mark.parametrize(
    "env",
    [{}, {"XDG_DATA_HOME": "/data"}, {"XDG_DATA_HOME": ""}, {"NUCLEIC_HOME": "~/elsewhere"}],
)
def test_the_client_finds_the_same_home_as_every_other_command(monkeypatch, tmp_path, env):
    for name in ("XDG_DATA_HOME", "NUCLEIC_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name, value in ({"HOME": str(tmp_path)} | env).items():
        monkeypatch.setenv(name, value)
    assert Path(thin_client.home_folder()).resolve() == Home.locate(os.environ).root


@pytest.mark.parametrize("change", [Path.unlink, lambda file: file.with_stem("new").replace(file)])
def test_a_server_notices_that_its_code_was_replaced(monkeypatch, tmp_path, change):
    (file := tmp_path / "module.py").touch()
    monkeypatch.setattr(thin_client, "__file__", str(file))
    code = LoadedCode()
    assert not code.has_changed()
    newer = file.with_stem("new")
    until(lambda: newer.touch() or newer.stat().st_ctime_ns > file.stat().st_ctime_ns)
    change(file)
    assert code.has_changed()
