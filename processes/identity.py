"""Identifies a process by pid, start time and boot, because a pid alone may be reused."""

import contextlib
import signal
import time
from dataclasses import dataclass
from typing import Self

from nucleic.processes import system

_POLL_S = 0.005


@dataclass(frozen=True)
class Identity:
    pid: int
    start_time: float
    boot_id: str

    @classmethod
    def of(cls, pid: int) -> Self | None:
        started = system.start_time(pid)
        return None if started is None else cls(pid, started, system.boot_id())

    def is_alive(self) -> bool:
        now = Identity.of(self.pid)
        if now is None or now.boot_id != self.boot_id:
            return False
        return system.is_same_start(self.start_time, now.start_time)

    def signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            system.send_signal(self.pid, number, self.is_alive)

    def ask_to_end(self) -> None:
        self.signal(signal.SIGTERM)
        self.signal(signal.SIGCONT)  # A stopped process would never see the TERM.

    def wait(self, timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while self.is_alive():
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_S)
        return True

    def end(self, grace_s: float) -> None:
        self.ask_to_end()
        if not self.wait(grace_s):
            self.kill(grace_s)

    def kill(self, timeout_s: float) -> None:
        self.signal(signal.SIGKILL)
        self.wait(timeout_s)
