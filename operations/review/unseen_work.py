"""Remembers the files that a diff showed, and finds what has changed since they were seen."""

import contextlib
import os

from nucleic.core.errors import NucleicError
from nucleic.operations.caller import Caller
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import seen, shown_files
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git
from nucleic.worktrees.review import patches, transplant


def remember(git: Git, folder: SessionFolder, old: str, new: str) -> str | None:
    """Keeps the two sides of a diff, and returns their snapshot, or None if they cannot be kept.

    `git` writes to a temporary store, and only the objects in that store are copied.
    """
    with contextlib.suppress(NucleicError, OSError):
        trees = git.run("rev-parse", f"{old}^{{tree}}", f"{new}^{{tree}}").split()
        snapshot = "-".join(trees)
        if (known := shown_files.find(folder, snapshot)) is not None:
            os.utime(known)
            return snapshot
        options = ("--revs", "--local", "--quiet", "--stdout", "--missing=allow-any")
        wanted = "".join(f"{line}\n" for line in (*trees, "^HEAD^{tree}")).encode()
        pack = git.output("pack-objects", *options, stdin=wanted, timeout_s=WORK_TIMEOUT_S)
        shown_files.keep(folder, snapshot, pack)
        return snapshot
    return None


def last_seen(caller: Caller, git: Git, folder: SessionFolder, start: str, new: str) -> str:
    """Returns the tree to compare the files `new` with, to show only what the user has not seen.

    The work that was seen is moved onto `start`, the commit that the session's work now begins at,
    so the target's own commits cancel out. A file that cannot be moved counts as not seen at all.
    """
    if (snapshot := seen.read(folder).snapshot) is None:
        return start
    with contextlib.suppress(NucleicError, OSError):
        if (pack := shown_files.find(folder, snapshot)) is not None:
            git.run("unpack-objects", "-q", stdin=pack.read_bytes(), timeout_s=WORK_TIMEOUT_S)
            start_then, files = snapshot.split("-")
            if start_then != git.run("rev-parse", f"{start}^{{tree}}"):
                files, _ = transplant.transplant(git, start_then, files, start, prefer=start)
            patches.changes(git, files, new)  # This fails if `git gc` has deleted one of the files.
            return files
    caller.notify("The files that you last saw are no longer stored, so this is the whole diff.")
    return start
