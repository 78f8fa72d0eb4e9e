"""Finds worktree folders and sessions that do not match. It never deletes anything."""

import glob
import os
from dataclasses import dataclass
from typing import Literal

from nucleic.store.home import Home
from nucleic.store.sessions import listing


@dataclass(frozen=True, kw_only=True)
class Orphan:
    """A folder that no session owns, a session's missing folder, or a removal that was cut off."""

    kind: Literal["unowned", "missing", "half_removed"]
    path: str
    session: str | None = None
    name: str | None = None

    @property
    def message(self) -> str:
        return {
            "unowned": f"No session owns the worktree {self.path}.",
            "missing": f"The worktree of {self.name} is missing: {self.path}.",
            "half_removed": f"The removal of {self.name} was cut off.",
        }[self.kind]


def find_orphans(home: Home) -> list[Orphan]:
    # List the folders before the sessions. A session is stored before its folder is made, so a new
    # folder is never mistaken for an orphan.
    patterns = (
        os.path.join(glob.escape(str(each)), "*", "*", "") for each in home.worktree_folders
    )
    folders = sorted(folder for pattern in patterns for folder in glob.glob(pattern))
    sessions = listing.current_sessions(home)
    owned = {session.worktree for session in sessions}
    found = [
        Orphan(kind="unowned", path=path)
        for path in map(os.path.normpath, folders)
        if path not in owned and os.path.isdir(path)
    ]
    for session in sorted(sessions, key=lambda session: session.name):
        path, had_one = session.worktree or "", session.turns or session.lines_added is not None
        if session.status == "archived":
            found.append(
                Orphan(kind="half_removed", path=path, session=session.id, name=session.name)
            )
        elif had_one and not session.in_place and not os.path.isdir(path):
            found.append(Orphan(kind="missing", path=path, session=session.id, name=session.name))
    return found
