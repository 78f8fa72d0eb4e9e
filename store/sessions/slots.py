"""A worker's place in a queue that limits how many sessions do something at once, oldest first."""

import contextlib
import fcntl
import os
from collections.abc import Callable
from pathlib import Path

from nucleic.core.version import VERSION
from nucleic.store.files import DiskFull, is_out_of_room, protect_from_tmp_cleanup
from nucleic.store.locks import Holder
from nucleic.store.sessions.slot_queue import POLL_S, RUNNING, WAITING, SlotQueue, parked_name

_POLL_S_MAX = 0.5


class Slot:
    def __init__(
        self, folder: Path, session_id: str, supervisor: Callable[[], Holder | None] = lambda: None
    ) -> None:
        self._queue = SlotQueue(folder, lambda: supervisor() is not None)
        self._folder = folder
        self._session_id = session_id
        self._supervisor = supervisor
        self._descriptor: int | None = None
        self._name = ""
        self._may_be_parked = True  # An earlier worker of this session may have parked it.
        self.retry_after_s = POLL_S

    def try_take(self, since: str, limit: int) -> bool:
        """Join the queue if need be. Call this again after `retry_after_s` until it succeeds."""
        if not self._name.startswith(f"{since}~"):
            self._leave_queue()  # That place was for earlier work.
        if self._name.endswith(RUNNING):
            return True
        try:
            is_new = self._descriptor is None
            self._join(since)
            if not (self._queue.may_have_changed() or is_new) or not self._has_room(limit):
                return False
            # Claim the slot and then count again. If two sessions claim at once, at least one of
            # them sees the other.
            self._change_suffix(RUNNING)
            if not self._has_room(limit):
                self._change_suffix(WAITING)
        except FileNotFoundError:
            self.release()  # The runtime folder was cleared. The next call joins again.
        except OSError as error:
            self.release()
            raise DiskFull if is_out_of_room(error) else error from None
        return self._name.endswith(RUNNING)

    def take(self, since: str) -> None:
        """Take a slot whatever the limit, for work that is already under way."""
        if not self._name.endswith(RUNNING):
            with contextlib.suppress(OSError):
                self._join(since)
                self._change_suffix(RUNNING)

    def release(self) -> None:
        self._leave_queue()
        self._unpark()

    def can_park(self) -> bool:
        """Whether the session is waiting, and a supervisor is there to start its next worker.

        A supervisor of an earlier release would mistake the worker's exit for a crash.
        """
        if not self._name.endswith(WAITING):
            return False
        supervisor = self._supervisor()
        return supervisor is not None and supervisor.version == VERSION

    def park(self) -> None:
        """Keep the session's place in the queue after this process has exited."""
        with contextlib.suppress(OSError):  # The supervisor makes the file if it is missing.
            self._queue.park(parked_name(self._name.partition("~")[0], self._session_id))
        self._may_be_parked = True
        self._leave_queue()

    def _join(self, since: str) -> None:
        if self._descriptor is None:
            self._queue.create()
            # Others skip this name, so they cannot find the file before it is locked.
            self._name = f".{self._session_id}"
            self._descriptor = os.open(self._folder / self._name, os.O_RDWR | os.O_CREAT, 0o600)
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)
            protect_from_tmp_cleanup(self._folder / self._name)
            self._rename(f"{since}~{self._session_id}.{os.getpid()}{WAITING}")
            self._unpark()  # This comes last, so that the session is never missing from the queue.

    def _leave_queue(self) -> None:
        if self._descriptor is not None:
            (self._folder / self._name).unlink(missing_ok=True)
            os.close(self._descriptor)
            self._descriptor, self._name = None, ""

    def _unpark(self) -> None:
        if self._may_be_parked:
            self._queue.unpark(self._session_id)
            self._may_be_parked = False

    def _change_suffix(self, suffix: str) -> None:
        self._rename(self._name.rpartition("~")[0] + suffix)

    def _rename(self, name: str) -> None:
        os.rename(self._folder / self._name, self._folder / name)
        self._name = name

    def _has_room(self, limit: int) -> bool:
        ahead = self._queue.count_ahead(self._name, limit)
        # Sessions far back in the queue check less often, so that a long queue uses little CPU.
        self.retry_after_s = min(POLL_S * max(1, ahead / limit) ** 2, _POLL_S_MAX)
        return ahead < limit
