"""Bounds how many sessions do something at once, oldest first, with no process in charge.

A session in line holds a lock on a file named `<when it joined>~<id>~wait`, renamed to `~run`
once it may go. A dead holder's lock is gone, so nothing leaks. No lock is shared between
sessions, so one that hangs takes up its own place and blocks nobody else.
"""

import contextlib
import fcntl
import os
import time
from pathlib import Path

from nucleic.store.files import DiskFull, is_out_of_room, spare_from_cleaning
from nucleic.store.locks import try_flock

_RECOUNT_AFTER_S = 1.0  # A holder's death does not touch the folder.


class Slot:
    def __init__(self, folder: Path, session_id: str) -> None:
        self._folder = folder
        self._session_id = session_id
        self._descriptor: int | None = None
        self._name = ""
        self._counted = (0, 0.0)

    def try_take(self, since: str, limit: int) -> bool:
        """Joins the line if need be. Call it again until it says yes."""
        if not self._name.startswith(f"{since}~"):
            self.release()  # That place was for earlier work.
        if self._name.endswith("~run"):
            return True
        try:
            self._join(since)
            if not self._worth_counting() or not self._has_room(limit):
                return False
            # Claim, then count again: of two that claim at once, at least one sees the other.
            self._rename("run")
            if not self._has_room(limit):
                self._rename("wait")
        except FileNotFoundError:
            self.release()  # The runtime folder was cleared under us. Join again next time.
        except OSError as error:
            self.release()
            raise DiskFull if is_out_of_room(error) else error from None
        return self._name.endswith("~run")

    def take(self, since: str) -> None:
        """For work that is under way already, and so cannot wait."""
        if not self._name.endswith("~run"):
            with contextlib.suppress(OSError):
                self._join(since)
                self._rename("run")

    def release(self) -> None:
        if self._descriptor is not None:
            (self._folder / self._name).unlink(missing_ok=True)
            os.close(self._descriptor)
            self._descriptor, self._name, self._counted = None, "", (0, 0.0)

    def _join(self, since: str) -> None:
        if self._descriptor is None:
            self._folder.parent.mkdir(0o700, exist_ok=True)
            self._folder.mkdir(0o700, exist_ok=True)
            self._name = f".{self._session_id}"  # Locked before others can take it for dead.
            self._descriptor = os.open(self._folder / self._name, os.O_RDWR | os.O_CREAT, 0o600)
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)
            spare_from_cleaning(self._folder / self._name)
            self._move(f"{since}~{self._session_id}.{os.getpid()}~wait")

    def _rename(self, stance: str) -> None:
        self._move(f"{self._name.rpartition('~')[0]}~{stance}")

    def _move(self, name: str) -> None:
        os.rename(self._folder / self._name, self._folder / name)
        self._name = name

    def _worth_counting(self) -> bool:
        changed_at, now = self._folder.stat().st_mtime_ns, time.monotonic()
        if changed_at == self._counted[0] and now - self._counted[1] < _RECOUNT_AFTER_S:
            return False
        self._counted = (changed_at, now)
        return True

    def _has_room(self, limit: int) -> bool:
        ahead = 0
        for name in os.listdir(self._folder):
            if name != self._name and not name.startswith("."):
                if (name.endswith("~run") or name < self._name) and self._is_held(name):
                    ahead += 1
                if ahead >= limit:
                    return False
        return True

    def _is_held(self, name: str) -> bool:
        try:
            descriptor = os.open(self._folder / name, os.O_RDONLY)
        except FileNotFoundError:
            return True  # Perhaps only renamed. If it is gone, the next count will tell.
        try:
            if not try_flock(descriptor, fcntl.LOCK_SH):
                return True
            (self._folder / name).unlink(missing_ok=True)
            return False
        finally:
            os.close(descriptor)
