"""Passes a running service on to the next test, because starting one costs more than most tests.

The supervisor, the broker and the spare store no state of their own. So once the sessions have
ended and their files are gone, the next test has in effect a new machine.
"""

import contextlib
import os
import shutil
import sys

import psutil

from nucleic.core.errors import NucleicError
from nucleic.processes import daemons
from nucleic.store.home import Home
from nucleic.store.locks import holder_of
from nucleic.supervisor.sessions.offline_writes import shut_down
from tests.support.command_servers import command_servers
from tests.support.waiting import until

_ENDING_S = 10


class KeptService:
    """Make it when the harness's service has just started, before a test has used it."""

    def __init__(self, harness):
        self.harness = harness
        self._home = Home.at(harness.home)
        self._started_with = _what_a_service_inherits()
        self._pids = self._service_pids()
        folders = (harness.home, harness.runtime_base)
        paths = [*folders, *(path for folder in folders for path in folder.rglob("*"))]
        self._modes = {path: _mode(path) for path in paths if not self._is_index(path)}

    def suits_this_test(self):
        return self._started_with == _what_a_service_inherits() and self._is_as_new()

    def put_back(self):
        """Ends the sessions as a stop of the service does, and deletes all that the test made.

        Returns False if the test harmed the service or left a fault. The service must then be
        stopped, which reports the fault.
        """
        with contextlib.suppress(AssertionError, NucleicError, OSError):
            # The supervisor would restart the engine, so only a stop is sure to end it.
            if self._is_intact() and not self._home.workflows.exists():
                until(self._end_the_rest, patience_s=_ENDING_S)
                if self._is_as_new() and not self.harness.logged_failures():
                    self._delete_what_is_new()
                    return True
        return False

    def _is_as_new(self):
        return self._is_intact() and [self._is_spare(pid) for pid in self._others()] == [True]

    def _is_intact(self):
        has_its_files = all(_mode(path) == mode for path, mode in self._modes.items())
        return has_its_files and self._service_pids() == self._pids and all(map(_runs, self._pids))

    def _is_spare(self, pid):
        """A spare has children until the supervisor has learnt how each of its workers ended."""
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            is_ours = process.ppid() == self._pids[0] and "nucleic.workers" in process.cmdline()
            return is_ours and _runs(pid) and not process.children()
        return False

    def _is_index(self, path):
        """The supervisor may be writing this cache, from which it drops deleted sessions."""
        return path.parent == self._home.root and path.name.startswith(self._home.index.name)

    def _service_pids(self):
        status = self.harness.client.service_status()
        return status.supervisor_pid, status.broker_pid

    def _others(self):
        known = {*self._pids, *command_servers(self.harness)}
        return [each.pid for each in self.harness.processes() if each.pid not in known]

    def _end_the_rest(self):
        self.harness.configure("")
        (self._home.sync / "page.json").unlink(missing_ok=True)
        if (gateway := holder_of(self._home.gateway_lock)) and gateway.process:
            gateway.process.end(_ENDING_S)
        for folder in self._home.current_folders():
            shut_down(self._home, folder)
        return [self._is_spare(pid) for pid in self._others()] in ([], [True])

    def _delete_what_is_new(self):
        root = self.harness.root
        folders = [root, *(path for path in self._modes if path.is_dir() and not path.is_symlink())]
        present = [path for folder in folders for path in folder.iterdir()]
        # A rename takes each away at once, so the supervisor never reads half a session.
        (trash := root / "trash").mkdir()
        for number, path in enumerate(present):
            if path not in self._modes and not self._is_index(path):
                path.rename(trash / str(number))
        shutil.rmtree(trash)
        for log in self._home.logs.glob("*.log"):
            os.truncate(log, 0)


def _what_a_service_inherits():
    """A fixture may have changed this before it asked for a service."""
    env = daemons.environment()
    return sys.executable, {name: env[name] for name in env.keys() - {"HOME", "PATH"}}


def _mode(path):
    return path.lstat().st_mode if os.path.lexists(path) else None


def _runs(pid):
    try:
        return psutil.Process(pid).status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False
