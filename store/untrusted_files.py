"""Reads and writes under a folder that a sandbox can write in, without following any link.

Each step goes from an open folder to the next, so a link that is swapped in meanwhile cannot lead
elsewhere either. The folder itself must be one that the sandbox cannot replace.
"""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def open_file(root: Path, path: str) -> BinaryIO:
    """Opens a regular file for reading. Anything else raises OSError."""
    with _parent(root, path, create=False) as (folder, name):
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "It is not a regular file", str(root / path))
    return open(descriptor, "rb")


def read(root: Path, path: str, limit: int = -1) -> bytes | None:
    try:
        with open_file(root, path) as file:
            return file.read(limit)
    except OSError:
        return None


def write(root: Path, path: str, data: bytes) -> None:
    """Replaces the file, or a link in its place, atomically."""
    with _parent(root, path, create=True) as (folder, name):
        draft = _draft_name()
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(draft, flags, 0o600, dir_fd=folder), "wb") as file:
            file.write(data)
        _rename(folder, draft, name)


def overwrite(root: Path, path: str, data: bytes) -> None:
    """Writes a file in place. Replacing it would take it out of a sandbox's read-only mounts."""
    with _parent(root, path, create=True) as (folder, name):
        with contextlib.suppress(FileNotFoundError):
            if not stat.S_ISREG(os.lstat(name, dir_fd=folder).st_mode):
                os.unlink(name, dir_fd=folder)
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW | os.O_NONBLOCK
        with open(os.open(name, flags, 0o600, dir_fd=folder), "wb") as file:
            file.write(data)


def link(root: Path, path: str, target: str) -> None:
    """Makes `path` a link to `target`, in place of a file or a link. A folder is moved aside."""
    with _parent(root, path, create=True) as (folder, name):
        with contextlib.suppress(FileNotFoundError):
            if stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
                aside = f"{name}.replaced-{os.urandom(4).hex()}"
                os.rename(name, aside, src_dir_fd=folder, dst_dir_fd=folder)
        os.symlink(target, draft := _draft_name(), dir_fd=folder)
        _rename(folder, draft, name)


def remove(root: Path, path: str) -> None:
    """Removes a file or a link. It does nothing if there is neither."""
    with contextlib.suppress(OSError), _parent(root, path, create=False) as (folder, name):
        os.unlink(name, dir_fd=folder)


def files_under(root: Path, path: str = ".") -> Iterator[str]:
    """Yields the paths, from `root`, of all but the folders. Open them with this module."""
    with contextlib.suppress(OSError), _parent(root, f"{path}/.", create=False) as (folder, _):
        for parent, _, names, _ in os.fwalk(".", dir_fd=folder):
            yield from (os.path.normpath(os.path.join(path, parent, name)) for name in names)


def _draft_name() -> str:
    return f".{os.urandom(4).hex()}.draft"


def _rename(folder: int, draft: str, name: str) -> None:
    try:
        os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    except OSError:
        os.unlink(draft, dir_fd=folder)
        raise


@contextlib.contextmanager
def _parent(root: Path, path: str, *, create: bool) -> Iterator[tuple[int, str]]:
    *folders, name = path.split("/")
    if ".." in (*folders, name) or "" in (*folders, name) or "\0" in path:
        raise OSError(errno.EINVAL, "It is not a path inside its folder", path)
    descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for each in folders:
            if create:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(each, 0o700, dir_fd=descriptor)
            outer, descriptor = descriptor, os.open(each, _FOLDER, dir_fd=descriptor)
            os.close(outer)
        yield descriptor, name
    finally:
        os.close(descriptor)
