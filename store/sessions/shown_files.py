"""Keeps the files that recent diffs showed, so that any of them can later be marked as seen.

A diff leaves no objects in the user's repository. Those that it made are kept here instead, as one
git pack for each diff. Its name, the snapshot, is the diff's old tree and its new tree.
"""

import contextlib
import os
import re
from pathlib import Path

from nucleic.core.limits import MIB
from nucleic.store.files import replace_file
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import review_files, seen

# The newest, and the one that is marked as seen, are kept whatever their size.
KEPT_MAX = 32
KEPT_BYTES_MAX = 100 * MIB

_SNAPSHOT = re.compile(r"[0-9a-f]{40,64}-[0-9a-f]{40,64}")


def find(folder: SessionFolder, snapshot: str) -> Path | None:
    pack = review_files.path_of(folder, f"{snapshot}.pack")
    return pack if _SNAPSHOT.fullmatch(snapshot) and pack.exists() else None


def keep(folder: SessionFolder, snapshot: str, pack: bytes) -> None:
    newest = review_files.made(folder, f"{snapshot}.pack")
    replace_file(newest, pack, durable=False)
    # Another diff may be deleting the same files.
    with review_files.locked(folder, "seen"), contextlib.suppress(FileNotFoundError):
        spared = (snapshot, seen.read(folder).snapshot)
        others = (path for path in newest.parent.glob("*.pack") if path.stem not in spared)
        size = len(pack)
        for number, path in enumerate(sorted(others, key=os.path.getmtime, reverse=True), 2):
            size += path.stat().st_size
            if number > KEPT_MAX or size > KEPT_BYTES_MAX:
                path.unlink()
