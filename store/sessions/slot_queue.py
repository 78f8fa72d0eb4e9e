"""The queue for a limited number of slots. It is a folder with one file for each session in it.

| name of the file          | the session                  | it counts while               |
| `SINCE~ID.PID~run`        | has a slot                   | its worker holds a lock on it |
| `SINCE~ID.PID~wait`       | waits, and has a worker      | its worker holds a lock on it |
| `.SINCE~ID~parked`        | waits, and has no process    | a supervisor is running       |

No lock is shared between sessions, so a worker that hangs takes up only its own place. Workers of
earlier releases skip names that start with a dot, and so leave the files of parked sessions alone.
"""

import contextlib
import fcntl
import math
import os
import time
from collections.abc import Callable
from pathlib import Path

from nucleic.store.files import protect_from_tmp_cleanup
from nucleic.store.locks import try_flock

POLL_S = 0.05
RUNNING, WAITING, _PARKED = "~run", "~wait", "~parked"

# Count again this often, because a worker's death does not change the folder.
_RECOUNT_AFTER_S = 1.0


def parked_name(since: str, session_id: str) -> str:
    return f".{since}~{session_id}{_PARKED}"


class SlotQueue:
    def __init__(self, folder: Path, has_supervisor: Callable[[], bool]) -> None:
        self.folder = folder
        self._has_supervisor = has_supervisor
        self._last_seen = (0, -math.inf)  # The folder's modification time, and when it was read.
        self._probed_at = -math.inf

    def create(self) -> None:
        self.folder.parent.mkdir(0o700, exist_ok=True)
        self.folder.mkdir(0o700, exist_ok=True)

    def may_have_changed(self) -> bool:
        """Whether counting again could give another result than after the last call."""
        changed_at, now = self.folder.stat().st_mtime_ns, time.monotonic()
        if changed_at == self._last_seen[0] and now - self._last_seen[1] < _RECOUNT_AFTER_S:
            return False
        self._last_seen = (changed_at, now)
        return True

    def count_ahead(self, name: str, limit: int) -> int:
        """Counts the other sessions that have a slot or have waited longer than this one.

        The count may include a dead worker for up to a second, because probing locks is costly.
        """
        own_key = name.removeprefix(".")
        ahead = [
            other
            for other in os.listdir(self.folder)
            if other != name
            and "~" in other
            and (other.endswith(RUNNING) or other.removeprefix(".") < own_key)
        ]
        locked = [other for other in ahead if not other.endswith(_PARKED)]
        parked = len(ahead) - len(locked)
        if parked and not self._has_supervisor():
            # With no supervisor to start their workers, parked sessions must not hold up others.
            parked = 0
        now = time.monotonic()
        if len(locked) + parked < limit or now - self._probed_at < _RECOUNT_AFTER_S:
            return len(locked) + parked
        self._probed_at = now
        return parked + self._count_living(locked, limit - parked)

    def park(self, name: str) -> None:
        """Make a parked session's file if it is missing, as it is after `/tmp` was cleared."""
        if not (self.folder / name).exists():
            self.create()
            (self.folder / name).touch(0o600)
            protect_from_tmp_cleanup(self.folder / name)

    def unpark(self, session_id: str, *, keep: str | None = None) -> None:
        for name, owner in self.parked().items():
            if owner == session_id and name != keep:
                (self.folder / name).unlink(missing_ok=True)

    def parked(self) -> dict[str, str]:
        """The id of each parked session, by the name of its file."""
        with contextlib.suppress(OSError):
            names = [name for name in os.listdir(self.folder) if name.endswith(_PARKED)]
            return {name: name.removesuffix(_PARKED).rpartition("~")[2] for name in names}
        return {}

    def _count_living(self, names: list[str], enough: int) -> int:
        """Counts the live workers.

        Once `enough` are found alive, it assumes that the rest are too.
        """
        living = dead = 0
        for name in names:
            if living >= enough:
                break
            if self._is_locked(name):
                living += 1
            else:
                dead += 1
        return len(names) - dead

    def _is_locked(self, name: str) -> bool:
        """Whether the file's worker is alive. If it is not, the file is deleted."""
        try:
            descriptor = os.open(self.folder / name, os.O_RDONLY)
        except FileNotFoundError:
            return True  # It may only have been renamed. If it is gone, the next count will tell.
        try:
            if not try_flock(descriptor, fcntl.LOCK_SH):
                return True
            (self.folder / name).unlink(missing_ok=True)
            return False
        finally:
            os.close(descriptor)
