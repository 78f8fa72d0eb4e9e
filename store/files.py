"""Private, atomic and durable writes."""

import contextlib
import errno
import os
import time
from pathlib import Path

from nucleic.core.errors import Exit, NucleicError
from nucleic.processes.system import sync_data

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_POSTDATED_BY_S = 10 * 365 * 86400


class DiskFull(NucleicError):
    def __init__(self, stored: int = 0) -> None:
        super().__init__(
            "disk_full",
            "Nothing was changed, because the disk that holds Nucleic's home is full.",
            "free some space and try again; paused sessions go on by themselves",
            Exit.HALTED,
        )
        self.stored = stored  # How many rows of a batch were stored all the same.


def is_out_of_room(error: OSError) -> bool:
    return error.errno in _NO_ROOM


def replace_file(path: Path, data: bytes, *, durable: bool) -> None:
    """Readers see the old content or the new. Only the user can read either."""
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


def spare_from_cleaning(path: Path) -> None:
    """Dates a file in the future, because macOS deletes what in /tmp is three days old.

    Touching it regularly would not do: the machine may sleep, or the service stop, for longer.
    """
    future = time.time() + _POSTDATED_BY_S
    with contextlib.suppress(OSError):
        os.utime(path, (future, future))


def remove_drafts(folder: Path) -> None:
    """Those of a writer that was killed. Only for a caller that has the folder to itself."""
    for draft in folder.glob(".*.draft"):
        draft.unlink(missing_ok=True)


def delete_tree(path: Path) -> None:
    """Also what is read-only, as Go's module cache is. A link is never followed."""
    import shutil  # Late, for the sake of `ls`.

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
