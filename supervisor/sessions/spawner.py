"""Starts workers from a spare process that has already imported their code, which is quick.

Where forking is safe, each worker is a copy of the spare. Elsewhere the spare becomes the worker,
and another spare is started.
"""

import contextlib
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from subprocess import PIPE

from nucleic.processes import daemons, system
from nucleic.processes.fork_server import ForkServer
from nucleic.processes.identity import Identity
from nucleic.processes.timers import Alarm
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.home import Home
from nucleic.store.locks import holder_of

ANSWER_S = 5.0  # A spare that takes longer is replaced.

_FIRST_ANSWER_S = 60.0
_CHECK_S = 2.0
_LOCK_WAIT_S = 2.0
_RECENT_S = 600.0


@dataclass(frozen=True)
class Started:
    process: Identity
    # Call this once, after the process exits. It returns the exit code, if that is known.
    reap: Callable[[], int | None]


class Spawner:
    def __init__(self, home: Home, config: LiveConfig) -> None:
        self._home = home
        self._config = config
        self._mutex = threading.Lock()
        self._spare: ForkServer | None = None
        self._assigned: list[tuple[float, str, Identity]] = []
        self._alarm = Alarm(self._check_spare)
        self.is_closed = False

    def start_worker(self, session_id: str) -> Started | None:
        """Starts a worker for the session. Returns None if the spawner has been closed."""
        with self._mutex:
            started = self._from_spare(session_id, ANSWER_S)
            if started is None and not self.is_closed:
                self._spare = fresh = self._start()
                # A spare that fails during its imports counts as a crash of this session.
                dead = Started(Identity(fresh.process.pid, 0, ""), fresh.process.wait)
                started = self._from_spare(session_id, _FIRST_ANSWER_S) or dead
            if started is not None:
                now = time.monotonic()
                self._assigned = [each for each in self._assigned if each[0] > now - _RECENT_S]
                self._assigned.append((now, session_id, started.process))
        self.replenish()
        return started

    def replenish(self) -> None:
        # If this fails, the next worker starts without a spare.
        with self._mutex, contextlib.suppress(OSError):
            if self._spare is None and not self.is_closed and self._config().spare_worker:
                self._spare = self._start()
            self._alarm.set(time.monotonic() + _CHECK_S)

    def close(self) -> None:
        self.is_closed = True
        if not self._mutex.acquire(timeout=_LOCK_WAIT_S / 4):
            if (hung := self._spare) is not None:
                hung.process.kill()
            self._mutex.acquire()
        if self._spare is not None:
            self._spare.end()
        self._spare = None
        self._mutex.release()
        # Wait until the worker holds its lock, because `service stop` cannot find it before then.
        deadline = time.monotonic() + _LOCK_WAIT_S
        for _, session_id, worker in self._assigned:
            while worker.is_alive() and not self._holds_lock(session_id, worker):
                if time.monotonic() > deadline:
                    worker.signal(signal.SIGKILL)
                time.sleep(0.01)

    def _from_spare(self, session_id: str, timeout_s: float) -> Started | None:
        if (spare := self._spare) is None or self.is_closed:
            return None
        if system.FORK_IS_SAFE and self._config().spare_worker:
            if (pid := spare.fork(session_id, timeout_s)) is not None:
                return Started(_identity(pid), partial(self._reap, spare, pid))
        elif not spare.has_copies and spare.run(session_id):
            self._spare = None
            return Started(_identity(spare.process.pid), spare.process.wait)
        spare.end()
        self._spare = None
        return None

    def _reap(self, spare: ForkServer, pid: int) -> int | None:
        with self._mutex:
            return spare.reap(pid, ANSWER_S)

    def _holds_lock(self, session_id: str, worker: Identity) -> bool:
        holder = holder_of(self._home.session(session_id).lock)
        return holder is not None and holder.pid == worker.pid

    def _check_spare(self) -> None:
        """Reaps a spare that has died. No monitor watches the spare, so it would stay a zombie."""
        with self._mutex:
            if (spare := self._spare) is None:
                return
            if spare.process.poll() is None:
                self._alarm.set(time.monotonic() + _CHECK_S)
                return
            spare.end()
            self._spare = None
        # Replace only a killed spare. One that failed by itself would fail again.
        if spare.process.returncode < 0:
            self.replenish()

    def _start(self) -> ForkServer:
        arguments, stderr = self._home.as_arguments(), self._home.stderr_log
        return ForkServer(
            daemons.start("nucleic.workers", arguments, stderr, stdin=PIPE, stdout=PIPE)
        )


def _identity(pid: int) -> Identity:
    return Identity.of(pid) or Identity(pid, 0, "")
