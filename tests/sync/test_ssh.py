"""A host that is reached through a real sshd on loopback."""

import getpass
import json
import os
import shutil
import socket
import subprocess

import psutil
import pytest

from nucleic.api import NucleicError
from nucleic.store import gateway_status
from nucleic.store.home import Home
from tests.support.harness import SCRIPTS
from tests.support.remote import Laptop, free_port
from tests.support.waiting import until

SSHD = shutil.which("sshd", path=f"{os.defpath}:/usr/sbin:/sbin")
SSH, KEYGEN = shutil.which("ssh"), shutil.which("ssh-keygen")

pytestmark = pytest.mark.skipif(not (SSHD and SSH), reason="OpenSSH is not installed")


def is_listening(port):
    with socket.socket() as trial:
        return trial.connect_ex(("127.0.0.1", port)) == 0


def authorize(host, command):
    """The session gets nothing of this machine's: not its home, its PATH or its shell's files."""
    clean = " ".join(f"{name}={value}" for name, value in (host.env | {"SHELL": "/bin/sh"}).items())
    key = (host.root / "ssh" / "user.pub").read_text()
    line = f'restrict,command="cd {host.env["HOME"]}; exec /usr/bin/env -i {clean} {command}" {key}'
    (host.root / "ssh" / "authorized").write_text(line)


@pytest.fixture
def laptop(unstarted, closing):
    """Its `ssh://box` is the harness, whose login shell prints a banner and sets the PATH."""
    host, folder, port = unstarted, unstarted.root / "ssh", free_port()
    folder.mkdir()
    for name in ("host", "user"):
        subprocess.run([KEYGEN, "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "bin").mkdir()
    (folder / "bin" / "nucleic").symlink_to(SCRIPTS / "nucleic")
    profile = f"echo Welcome to the box\nPATH={folder}/bin:{host.env['PATH']}\n"
    (host.root / "home" / ".profile").write_text(profile)
    authorize(host, r"/bin/sh -c \"$SSH_ORIGINAL_COMMAND\"")
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {folder}/authorized\nUsePAM no\nPermitUserRC no\n"
        f"SetEnv HOME={host.env['HOME']}\n"
    )
    (folder / "config").write_text(
        f"Host box\nHostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nIdentitiesOnly yes\n"
        f"IdentityAgent none\nIdentityFile {folder}/user\nUserKnownHostsFile {folder}/known\n"
    )
    (wrapper := host.root / "bin" / "ssh").write_text(
        f'#!/bin/sh\nexec {SSH} -F {folder}/config "$@"'
    )
    wrapper.chmod(0o755)
    if os.getuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # As root, it will not start without.
    argv = [SSHD, "-D", "-E", folder / "log", "-f", folder / "sshd_config"]
    sshd = closing.enter_context(subprocess.Popen(argv, env={}))
    closing.callback(sshd.terminate)
    until(lambda: is_listening(port), lambda: (folder / "log").read_text())
    return Laptop(host, closing)


@pytest.mark.long
def test_it_needs_no_listener_and_no_pairing_and_outlasts_its_gateway(unstarted, laptop):
    host = unstarted
    assert laptop.json("hosts", "add", "work", "ssh://box")["scope"] == "control"
    remote = laptop.connect()
    session = remote.run("STREAM: 50 0\nRUN: touch it", repo=host.repo)
    with remote.follow(session.id) as follower:
        seen = until(lambda: follower.poll(0.1))
        request = host.approval(session)
        [gateway] = [each.pid for each in host.client.processes() if each.role == "gateway"]
        host.signal(gateway)
        remote.approve(request.id)
        [ended] = remote.wait(session.id)
        until(lambda: seen.extend(follower.poll(0.1)) or seen[-1].seq == ended.seq)
    assert seen == list(host.client.events(session.id))
    assert [row.by for row in host.client.audit_export()] == ["device:ssh"]
    assert host.client.service_status().gateway_pid is None
    done = laptop.cli("--host", "work", "merge", session.id)
    [advice] = done.stderr.splitlines()  # No check is set, and nothing else needs saying.
    assert "landed" in done.stdout and advice.endswith("nucleic --host work trust")


@pytest.mark.long
def test_a_host_that_does_not_work_is_explained_and_not_saved(unstarted, laptop):
    add = laptop.remotes.add_host
    with pytest.raises(NucleicError, match="not found") as raised:
        add("work", "ssh://box", program="/nowhere/nucleic")
    assert "--program" in raised.value.fix
    add("work", "ssh://box", program=str(SCRIPTS / "nucleic"))
    (unstarted.root / "ssh" / "authorized").write_text("")
    with pytest.raises(NucleicError, match="Permission denied"):
        add("again", "ssh://box")
    assert [host.name for host in laptop.remotes.hosts()] == ["work"]


def test_a_key_can_be_held_to_a_scope(unstarted, laptop):
    authorize(unstarted, f"{SCRIPTS / 'nucleic'} gateway --scope view")
    assert laptop.remotes.add_host("work", "ssh://box").scope == "view"
    remote = laptop.connect()
    assert remote.sessions() == []
    [gateway] = gateway_status.current(Home.at(unstarted.home))
    assert psutil.Process(gateway.pid).cwd() == "/"
    with pytest.raises(NucleicError) as raised:
        remote.run("hello", repo=unstarted.repo)
    assert (raised.value.code, "authorized_keys" in raised.value.fix) == ("out_of_scope", True)


def test_the_gateway_command_takes_pipes_only(unstarted):
    argv, null = unstarted.argv("gateway"), subprocess.DEVNULL
    done = subprocess.run(argv, env=unstarted.env, stdin=null, capture_output=True, text=True)
    assert (done.returncode, done.stdout, "for SSH to run" in done.stderr) == (2, "", True)


@pytest.mark.long
def test_a_merge_runs_to_its_end_when_the_device_vanishes(unstarted):
    host, gate = unstarted, unstarted.gate()
    check = f"touch {gate}.began; until test -e {gate}; do sleep 0.05; done"
    (host.repo / ".nucleic.toml").write_text(f'check = "{check}"')
    host.client.trust(host.client.repo_settings(repo=host.repo))
    session = host.settle(host.run("WRITE: new.txt hello", approve="auto"))
    merge = {"id": "0" * 20, "op": "merge", "args": {"sessions": [session.id]}}
    frames = [b"\1" + json.dumps(message).encode() for message in ({}, merge)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(host.argv("gateway"), env=host.env, **pipes) as gateway:
        gateway.stdin.write(b"".join(len(frame).to_bytes(2) + frame for frame in frames))
        until(gate.with_suffix(".began").exists)
        gateway.stdout.close()
        gateway.stdin.close()
        until(lambda: gateway.poll() is not None or not gateway_status.current(Home.at(host.home)))
        gate.touch()
    assert (gateway.returncode, host.show(session).landed) == (0, True)
