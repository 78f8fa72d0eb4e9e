"""Calls back at a time, from a thread that costs nothing while it waits."""

import threading
import time
from collections.abc import Callable

from nucleic.processes.actors import start_thread


class Alarm:
    """Calls `ring` once, at the earliest monotonic time that it has been set for."""

    def __init__(self, ring: Callable[[], None]) -> None:
        self._ring = ring
        self._due: float | None = None
        self._changed = threading.Condition()
        start_thread("alarm", self._run)

    def set(self, due: float) -> None:
        if (earlier := self._due) is not None and earlier <= due:
            return  # It has yet to ring for that time, so most calls need no lock.
        with self._changed:
            if self._due is None or due < self._due:
                self._due = due
                self._changed.notify()

    def _run(self) -> None:
        while True:
            with self._changed:
                while self._due is None or self._due > time.monotonic():
                    self._changed.wait(None if self._due is None else self._due - time.monotonic())
                self._due = None
            self._ring()


def after(delay_s: float, call: Callable[[], None]) -> None:
    def wait_and_call() -> None:
        time.sleep(delay_s)
        call()

    start_thread("timer", wait_and_call)
