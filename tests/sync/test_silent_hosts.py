"""A host that says nothing keeps no thread, child or process from ending."""

import asyncio
import os
import signal
import socket
import sys
import threading

import psutil
import pytest

from nucleic.store.home import Home
from nucleic.sync import Remotes
from nucleic.sync.device import connecting
from nucleic.sync.device.connection import settle
from nucleic.sync.pairing import hosts
from tests.support.waiting import PATIENCE_S, until


def remotes_with(folder, **known):
    hosts.save(Home.at(folder / "home"), "work", hosts.Known(**known))
    return Remotes(folder / "home", env={"PATH": str(folder)})


def test_an_interrupt_ends_the_trying_of_hosts_and_leaves_no_ssh(tmp_path, monkeypatch):
    monkeypatch.setattr(connecting, "_SSH_S", PATIENCE_S)
    script = f"open({str(tmp_path / 'began')!r}, 'w'); input()"
    (ssh := tmp_path / "ssh").write_text(f"#!{sys.executable}\n{script}\n")
    ssh.chmod(0o755)
    gave_up = []
    monkeypatch.setattr(connecting.Connector, "_unreachable", lambda *cause: gave_up.append(cause))

    def interrupt():
        until((tmp_path / "began").exists)
        os.kill(os.getpid(), signal.SIGUSR1)

    children = psutil.Process().children()
    earlier = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            remotes_with(tmp_path, addresses=["ssh://box"]).hosts(probe=True)
    finally:
        signal.signal(signal.SIGUSR1, earlier)
    assert (gave_up, psutil.Process().children()) == ([], children)


def test_a_name_that_is_slow_to_look_up_does_not_keep_python_from_exiting(tmp_path, monkeypatch):
    lookers, released = [], threading.Event()

    def look_up(*_, **__):
        lookers.append(threading.current_thread())
        released.wait(PATIENCE_S)
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(connecting, "_DIAL_S", 0.1)
    remotes = remotes_with(tmp_path, addresses=["ws://box.test:1"], key="0" * 64)
    [host] = remotes.hosts(probe=True)
    [looker] = until(lambda: lookers)
    # Python joins a pool's threads even when they are daemons.
    is_left_behind = looker.daemon and not looker.name.startswith("asyncio")
    released.set()
    assert "nothing answered" in host.problem and is_left_behind


def test_a_client_can_be_closed_while_ssh_is_starting(tmp_path):
    (ssh := tmp_path / "ssh").write_text("#!/bin/sh\nread line\n")
    ssh.chmod(0o755)
    children = psutil.Process().children()

    async def cancel_after(steps):
        connector = connecting.Connector(
            Home.at(tmp_path / "home"), {"PATH": str(tmp_path)}, "work"
        )
        dial = asyncio.create_task(connector.connect(hosts.Known(addresses=["ssh://box"])))
        for _ in range(steps):
            await asyncio.sleep(0)
        await settle()
        assert dial.cancelled()

    def close_at_each_step():
        for steps in range(12):
            asyncio.run(cancel_after(steps))

    (closer := threading.Thread(target=close_at_each_step, daemon=True)).start()
    closer.join(PATIENCE_S)
    assert (closer.is_alive(), psutil.Process().children()) == (False, children)
