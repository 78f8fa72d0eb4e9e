"""Writes files privately, atomically and durably, and reads small ones quickly."""

import contextlib
import errno
import os
import time
from pathlib import Path

from nucleic.core.errors import Exit, NucleicError
from nucleic.processes.system import sync_data

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_READ_BYTES = 32 * 1024
_POSTDATED_BY_S = 10 * 365 * 86400


class DiskFull(NucleicError):
    def __init__(self, stored: int = 0) -> None:
        super().__init__(
            "disk_full",
            "Nothing was changed, because the disk that holds Nucleic's home is full.",
            "free some space and try again; paused sessions continue by themselves",
            Exit.HALTED,
        )
        self.stored = stored  # How many rows of a batch were stored before the disk filled up.


def is_out_of_room(error: OSError) -> bool:
    return error.errno in _NO_ROOM


def read_file(path: str | Path, offset: int = 0, size: int | None = None) -> bytes:
    """Reads a small file, or a part of one, in a third of the time that `open` would take."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if size is not None:
            return os.pread(descriptor, size, offset)
        data = os.pread(descriptor, _READ_BYTES, offset)
        if len(data) == _READ_BYTES:
            data += os.pread(descriptor, os.fstat(descriptor).st_size, offset + len(data))
        return data
    finally:
        os.close(descriptor)


def replace_file(path: Path, data: bytes, *, durable: bool) -> None:
    """Replaces a file atomically. Only the user can read the new file."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.draft")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(data)
            file.flush()
            if durable:
                sync_data(file.fileno())
        os.replace(draft, path)
    except OSError:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise
    if durable:
        sync_folder(path.parent)


def protect_from_tmp_cleanup(path: Path) -> None:
    """Dates a file in the future, because macOS deletes files in /tmp after three days.

    Touching it regularly is not enough, as the machine may sleep or the service stop for longer.
    """
    future = time.time() + _POSTDATED_BY_S
    with contextlib.suppress(OSError):
        os.utime(path, (future, future))


def remove_temporary_files(folder: Path) -> None:
    """Deletes the temporary files of a killed writer. Nobody else may be writing in the folder."""
    for draft in folder.glob(".*.draft"):
        draft.unlink(missing_ok=True)


def delete_tree(path: Path) -> None:
    """Deletes a folder, even a read-only one such as Go's module cache. It follows no links."""
    import shutil  # This is imported late, so that `ls` starts quickly.

    if path.is_symlink():
        path.unlink()
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(0o700)
        shutil.rmtree(path)


def sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
