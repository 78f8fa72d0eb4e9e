"""A held `flock` proves that its holder lives. The kernel frees it however the holder dies.

The file is never removed, since that would admit a second holder. Its content is a record of
fixed size, overwritten in place, so that it can still say "the disk is full" when the disk is full.
"""

import contextlib
import fcntl
import json
import os
import time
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
    role: str = "unknown"  # It has the lock, and has not said who it is yet.
    process: Identity | None = None
    version: str | None = None
    ready: bool = False
    disk_full: bool = False
    due: float | None = None  # Silence past this monotonic time means that it is unresponsive.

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
        """Retries for the time given, because probes take the lock shared for an instant."""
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
        with contextlib.suppress(OSError):  # The lock itself holds with or without its record.
            os.pwrite(self._descriptor, record.ljust(_RECORD_BYTES), 0)


def try_flock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def holder_of(path: Path) -> Holder | None:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        deadline = time.monotonic() + _RECORD_WAIT_S
        while not try_flock(descriptor, fcntl.LOCK_SH):
            holder = _parse(os.pread(descriptor, _RECORD_BYTES, 0))
            # For an instant after it is taken, the record is still that of a dead holder.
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
        fields = json.loads(record)
        process = fields["process"]
        identity = Identity(int(process["pid"]), float(process["start_time"]), process["boot_id"])
        known = {name: fields[name] for name in Holder.__dataclass_fields__ if name in fields}
        return replace(Holder(**known), process=identity)
    except (KeyError, TypeError, ValueError):
        return Holder()
