"""Tells cheaply whether a session may have changed, without parsing its transcript or snapshot."""

import contextlib
import os
import time
from dataclasses import dataclass

from nucleic.core.session.info import Session
from nucleic.store import placed
from nucleic.store.home import Home, SessionFolder
from nucleic.store.locks import holder_of
from nucleic.store.sessions import behind, checked_files
from nucleic.store.sessions.review_files import FileVersion, version_of


@dataclass(frozen=True)
class Fingerprint:
    """The facts that decide what a session shows. If they are unchanged, so is that."""

    transcript: FileVersion
    placed: FileVersion  # The record of a session on the cluster, which has no other file here.
    conflict_marks: FileVersion
    seen: FileVersion
    comments: FileVersion
    branches: str | None  # Where its own branch and its target stand.
    checked_files: tuple[FileVersion, bool] | None  # Their last comparison, and whether it holds.
    # The holder's pid, whether its disk is full, and whether it is unresponsive.
    lock_holder: tuple[int | None, bool, bool] | None
    existing_paths: tuple[str, ...]
    has_supervisor: bool  # Without one, a session whose worker died is shown as interrupted.


class Fingerprinter:
    """Takes the fingerprints of one session. It keeps the paths, which are slow to build."""

    def __init__(self, folder: SessionFolder) -> None:
        self._transcript = str(folder.transcript)
        self._placed = str(placed.file_of(Home(folder.home_root, folder.home_root), folder.id))
        self._conflict_marks = str(folder.marks)
        self._seen, self._comments = str(folder.seen), str(folder.comments)
        self._folder, self._lock = folder, folder.lock
        self._session: Session | None = None
        self._paths = [str(folder.kill_intent)]

    def take(self, *, has_supervisor: bool) -> Fingerprint:
        transcript = version_of(self._transcript)
        return Fingerprint(
            transcript,
            None if transcript else version_of(self._placed),
            version_of(self._conflict_marks),
            version_of(self._seen),
            version_of(self._comments),
            behind.basis_of(self._session) if self._session else None,
            self._checked_files(),
            self._lock_holder(),
            tuple(path for path in self._paths if os.access(path, os.F_OK)),
            has_supervisor,
        )

    def learn_paths(self, session: Session) -> bool:
        """Takes the paths to check from the session, and returns whether they have changed."""
        if session.cluster:
            return False  # Its paths are those of another machine.
        paths: list[str] = []
        if session.worktree and session.repo:
            git_link = f"{session.worktree}/.git"
            paths += [session.repo, git_link, *_linked_git_folder(git_link)]
        before, self._paths[1:] = self._paths[1:], paths
        self._session = session
        return paths != before

    def _checked_files(self) -> tuple[FileVersion, bool] | None:
        session = self._session
        if session is None or not (session.verdict or session.review) or session.worktree is None:
            return None
        is_current = checked_files.current(self._folder, session.worktree) is not None
        return checked_files.version_of(self._folder), is_current

    def _lock_holder(self) -> tuple[int | None, bool, bool] | None:
        try:
            holder = holder_of(self._lock)
        except OSError:
            return None, False, False  # Reading the session will report why.
        if holder is None:
            return None
        is_unresponsive = holder.due is not None and time.monotonic() > holder.due
        return holder.pid, holder.disk_full, is_unresponsive


def _linked_git_folder(git_link: str) -> list[str]:
    """Returns the folder in which the repository keeps its record of this worktree, if any."""
    with contextlib.suppress(OSError), open(git_link, "rb") as file:
        target = os.fsdecode(file.readline(4096)).removeprefix("gitdir:").strip()
        if "\0" not in target:
            return [os.path.join(os.path.dirname(git_link), target)]
    return []
