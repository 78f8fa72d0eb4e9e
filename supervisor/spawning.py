"""Starts workers. One spare has done its imports already, so a start or a restart is instant."""

import contextlib
import subprocess
import threading

from nucleic.processes import own
from nucleic.store.home import Home


class Spawner:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._mutex = threading.Lock()
        self._spare: subprocess.Popen[bytes] | None = None
        self.is_closed = False

    def start_worker(self, session_id: str) -> subprocess.Popen[bytes]:
        with self._mutex:
            worker, self._spare = self._spare, None
        if worker is None or not _assign(worker, session_id):
            if worker is not None:
                worker.wait()
            worker = self._start()
            _assign(worker, session_id)
        self.replenish()
        return worker

    def replenish(self) -> None:
        with self._mutex, contextlib.suppress(OSError):  # The next start is then a cold one.
            if self._spare is None and not self.is_closed:
                self._spare = self._start()

    def close(self) -> None:
        with self._mutex:
            self.is_closed = True
            if self._spare is not None:
                with self._spare as spare:
                    spare.kill()
                self._spare = None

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
