"""Watching and signalling a process, whatever the build of Python or the kernel lacks."""

import os
import select
import signal
import subprocess
import sys
import threading

import pytest

from nucleic.api import Client, NucleicError
from nucleic.processes import system
from nucleic.processes.exits import ExitWatcher
from nucleic.processes.identity import Identity
from tests.support.waiting import PATIENCE_S

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it is about pidfds")


def test_it_needs_none_of_pythons_own_wrappers(monkeypatch):
    monkeypatch.delattr(os, "pidfd_open", raising=False)
    monkeypatch.delattr(signal, "pidfd_send_signal", raising=False)
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child,
        open(system.exit_descriptor(child.pid), "rb") as exited,
    ):
        assert not os.get_inheritable(exited.fileno())
        assert not select.select([exited], [], [], 0)[0]
        Identity.of(child.pid).signal(signal.SIGUSR1)
        assert select.select([exited], [], [], PATIENCE_S)[0]
    assert child.returncode == -signal.SIGUSR1
    with pytest.raises(ProcessLookupError):
        system.exit_descriptor(child.pid)


def test_a_process_whose_number_went_to_a_thread_has_exited():
    done, exits = threading.Event(), []
    thread = threading.Thread(target=done.wait)
    thread.start()
    try:
        stale = Identity(thread.native_id, 0.0, system.boot_id())
        stale.signal(signal.SIGKILL)
        ExitWatcher().watch(stale, lambda: exits.append(stale))
    finally:
        done.set()
        thread.join()
    assert exits == [stale]


def test_a_kernel_without_the_call_gets_a_refusal_that_names_the_cause(monkeypatch, tmp_path):
    monkeypatch.setattr(system, "_SYS_PIDFD_OPEN", 100_000)  # No kernel has this one.
    with pytest.raises(NucleicError, match="cannot watch processes") as refused:
        Client(home=tmp_path / "home", env={}).start_service()
    assert "Linux 5.3" in refused.value.fix
    assert not (tmp_path / "home" / "supervisor.lock").exists()
