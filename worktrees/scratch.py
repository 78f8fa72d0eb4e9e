"""Temporary folders for git's files. They can hold the user's code, so none may stay for long."""

import contextlib
import fcntl
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from nucleic.store.files import delete_tree
from nucleic.store.locks import try_flock

_PREFIX = "tmp_objdir-nucleic-"  # In an object store, `git gc` also clears away an old one.


@contextlib.contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Yields a temporary folder. It first deletes those that killed processes have left there."""
    parent = parent or Path(tempfile.gettempdir())
    for earlier in parent.glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError), _opened(earlier) as descriptor:
            is_own = os.fstat(descriptor).st_uid == os.getuid()
            # An empty one may be about to be locked.
            if is_own and try_flock(descriptor, fcntl.LOCK_EX) and any(earlier.iterdir()):
                delete_tree(earlier)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as folder,
        _opened(Path(folder)) as descriptor,
    ):
        with contextlib.suppress(OSError):  # On a disk with no locks, nothing deletes it either.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield Path(folder)


@contextlib.contextmanager
def _opened(folder: Path) -> Iterator[int]:
    # Anyone can put a link or a pipe in /tmp.
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
