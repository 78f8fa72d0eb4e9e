"""Caches whether a session's files are still those that its check ran on.

An edit by hand writes no event. So the answer is kept with the sizes and times of the files, and
git is asked again only when one of those has changed.
"""

import contextlib
import json
import os

# This avoids `hashlib`, which would make `ls` wait for OpenSSL to load.
from _blake2 import blake2b
from collections.abc import Sequence
from dataclasses import dataclass

from nucleic.store.files import replace_file
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import review_files

_FILE = "checked-files.json"


@dataclass(frozen=True)
class Comparison:
    checked_at: str | None  # This names the check that the files were compared with.
    is_same: bool
    paths: list[str]  # The files and folders that `stamp` covers.
    is_complete: bool  # False if the worktree has too many files to cover them all.
    stamp: str


def stamp_of(worktree: str, paths: Sequence[str]) -> str:
    """Returns text that changes when one of the files does, or a folder gains or loses one."""
    versions = []
    for path in paths:
        try:
            status = os.lstat(f"{worktree}/{path}")
            versions.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        except (OSError, ValueError):
            versions.append((0, 0, 0))
    return blake2b(repr(versions).encode(), digest_size=16).hexdigest()


def current(folder: SessionFolder, worktree: str) -> Comparison | None:
    """Returns the last comparison, provided that nothing which it covers has changed since."""
    with contextlib.suppress(TypeError):
        known = Comparison(**review_files.read_cache(review_files.file_of(folder, _FILE)))
        return known if known.stamp == stamp_of(worktree, known.paths) else None
    return None


def remember(folder: SessionFolder, comparison: Comparison) -> None:
    with contextlib.suppress(OSError):
        data = json.dumps(vars(comparison)).encode()
        replace_file(review_files.made(folder, _FILE), data, durable=False)


def version_of(folder: SessionFolder) -> review_files.FileVersion:
    return review_files.version_of(review_files.file_of(folder, _FILE))
