"""File locks that prove that a process is alive.

The kernel releases a `flock` however its holder dies. The file is never removed, because a second
process could then lock a new file of the same name. The file holds a record of fixed size that is
overwritten in place, so the holder can report a full disk even when the disk is full.
"""

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from nucleic.core.version import VERSION
from nucleic.processes.identity import Identity

_RECORD_BYTES = 512
_RETRY_S = 0.002
_RECORD_WAIT_S = 0.05


@dataclass(frozen=True)
class Holder:
    role: str = "unknown"  # The holder has the lock, but has not written its record yet.
    process: Identity | None = None
    version: str | None = None
    ready: bool = False
    disk_full: bool = False
    # The holder counts as unresponsive if it has not renewed the record by this monotonic time.
    due: float | None = None

    @property
    def pid(self) -> int | None:
        return self.process.pid if self.process else None


class Lock:
    def __init__(self, descriptor: int, role: str) -> None:
        self._descriptor = descriptor
        self._holder = Holder(role, Identity.of(os.getpid()), VERSION)
        self.announce()

    @classmethod
    def acquire(cls, path: Path, role: str, timeout_s: float) -> Self | None:
        """Takes the lock.

        It retries for the given time, as a probe holds the lock for an instant.
        """
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        deadline = time.monotonic() + timeout_s
        while not try_flock(descriptor, fcntl.LOCK_EX):
            if time.monotonic() >= deadline:
                os.close(descriptor)
                return None
            time.sleep(_RETRY_S)
        return cls(descriptor, role)

    def announce(
        self, *, ready: bool = False, disk_full: bool = False, due: float | None = None
    ) -> None:
        holder = replace(self._holder, ready=ready, disk_full=disk_full, due=due)
        self._write(json.dumps(vars(holder), default=vars).encode())

    def release(self) -> None:
        self._write(b"")
        os.close(self._descriptor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def _write(self, record: bytes) -> None:
        with contextlib.suppress(OSError):  # The lock works even if its record cannot be written.
            os.pwrite(self._descriptor, record.ljust(_RECORD_BYTES), 0)


@contextlib.contextmanager
def exclusively(path: Path) -> Iterator[None]:
    """Waits for a plain lock on this file, which is made if need be, and holds it."""
    for folder in reversed([each for each in path.parents if not each.is_dir()]):
        folder.mkdir(0o700, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def try_flock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def holder_of(path: str | Path) -> Holder | None:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        deadline = time.monotonic() + _RECORD_WAIT_S
        while not try_flock(descriptor, fcntl.LOCK_SH):
            holder = _parse(os.pread(descriptor, _RECORD_BYTES, 0))
            # Just after the lock is taken, the record may still name an earlier, dead holder.
            if holder.process is not None and holder.process.is_alive():
                return holder
            if time.monotonic() >= deadline:
                return Holder()
            time.sleep(_RETRY_S)
        return None
    finally:
        os.close(descriptor)


def _parse(record: bytes) -> Holder:
    try:
        fields = json.loads(record.decode())
        process = fields["process"]
        identity = Identity(int(process["pid"]), float(process["start_time"]), process["boot_id"])
        known = {name: fields[name] for name in Holder.__dataclass_fields__ if name in fields}
        known["process"] = identity
        return Holder(**known)
    except (KeyError, TypeError, ValueError):
        return Holder()
