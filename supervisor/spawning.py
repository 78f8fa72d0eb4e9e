"""Starts workers. One spare has done its imports already, so a start or a restart is instant."""

import contextlib
import subprocess
import threading
import time

from nucleic.processes import own
from nucleic.processes.timers import Alarm
from nucleic.store.config import LiveConfig
from nucleic.store.home import Home
from nucleic.store.locks import holder_of

_CHECK_S = 2.0
_ARRIVAL_S = 2.0


class Spawner:
    def __init__(self, home: Home, config: LiveConfig) -> None:
        self._home = home
        self._config = config
        self._mutex = threading.Lock()
        self._spare: subprocess.Popen[bytes] | None = None
        self._assigned: dict[str, subprocess.Popen[bytes]] = {}
        self._alarm = Alarm(self._tend_spare)
        self.is_closed = False

    def start_worker(self, session_id: str) -> subprocess.Popen[bytes] | None:
        """None once it is closed."""
        with self._mutex:
            if self.is_closed:
                return None
            worker, self._spare = self._spare, None
            if worker is None or not _assign(worker, session_id):
                if worker is not None:
                    worker.wait()
                worker = self._start()
                _assign(worker, session_id)
            self._assigned = {s: w for s, w in self._assigned.items() if w.returncode is None}
            self._assigned[session_id] = worker
        self.replenish()
        return worker

    def replenish(self) -> None:
        with self._mutex, contextlib.suppress(OSError):  # The next start is then a cold one.
            if self._spare is None and not self.is_closed and self._config().spare_worker:
                self._spare = self._start()
                self._alarm.set(time.monotonic() + _CHECK_S)

    def close(self) -> None:
        with self._mutex:
            self.is_closed = True
            if self._spare is not None:
                with self._spare as spare:
                    spare.kill()
                self._spare = None
        # Until a worker holds its lock, only we know of it, and `service stop` would miss it.
        deadline = time.monotonic() + _ARRIVAL_S
        for session_id, worker in self._assigned.items():
            while worker.poll() is None and not self._has_arrived(session_id, worker):
                if time.monotonic() > deadline:
                    worker.kill()
                time.sleep(0.01)

    def _has_arrived(self, session_id: str, worker: subprocess.Popen[bytes]) -> bool:
        holder = holder_of(self._home.session(session_id).lock)
        return holder is not None and holder.pid == worker.pid

    def _tend_spare(self) -> None:
        """No keeper watches the spare, so one that dies would stay a zombie."""
        with self._mutex:
            if self._spare is None:
                return
            if self._spare.poll() is None:
                self._alarm.set(time.monotonic() + _CHECK_S)
                return
            with self._spare as dead:
                self._spare = None
        if dead.returncode < 0:  # One that failed by itself would only fail again.
            self.replenish()

    def _start(self) -> subprocess.Popen[bytes]:
        home = self._home
        return own.start("nucleic.workers", home.as_arguments(), home.stderr_log, piped=True)


def _assign(worker: subprocess.Popen[bytes], session_id: str) -> bool:
    assert worker.stdin is not None
    try:
        with worker.stdin as stdin:
            stdin.write(f"{session_id}\n".encode())
    except BrokenPipeError:
        return False
    return True
