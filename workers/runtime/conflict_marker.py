"""Updates a session's conflict marks in the background, so that no turn waits for trial merges."""

import contextlib
import threading
from collections.abc import Callable

from nucleic.core.errors import NucleicError
from nucleic.core.session.state import State
from nucleic.processes.actors import start_thread
from nucleic.store.home import Home, SessionFolder
from nucleic.worktrees.git import Git
from nucleic.worktrees.review import conflicts
from nucleic.worktrees.snapshots.capture import Work, snapshot


class ConflictMarker:
    """Runs one update at a time. Of the checkpoints that arrive meanwhile, the newest is used.

    The file `marks-due` exists until the marks are up to date. If the worker dies before then,
    its successor finds the file and does the update.
    """

    def __init__(
        self,
        home: Home,
        folder: SessionFolder,
        git_for: Callable[[State], Git],
        on_idle: Callable[[], None],
    ) -> None:
        self._home = home
        self._folder = folder
        self._git_for = git_for
        self._on_idle = on_idle
        self._mutex = threading.Lock()
        self._next: tuple[State, Work | None] | None = None
        self.is_busy = False

    def resume(self, state: State) -> None:
        """Repeat the update that an earlier worker left unfinished, if there is one."""
        if self._folder.marks_due.exists():
            self.request(state, None)

    def request(self, state: State, work: Work | None) -> None:
        """Start an update and return at once. Without `work`, the worktree is read again."""
        with self._mutex:
            with contextlib.suppress(OSError):  # The file is only needed after a crash.
                self._folder.marks_due.touch(0o600)
            self._next = (state, work)
            if not self.is_busy:
                self.is_busy = True
                start_thread("conflicts", self._run)

    def _run(self) -> None:
        while (request := self._take_next()) is not None:
            state, work = request
            with contextlib.suppress(NucleicError, OSError):  # The marks are only a cache.
                git = self._git_for(state)
                work = work or snapshot(git, for_checkpoint=True)
                conflicts.refresh_own(git, self._home, state, work)
        self._on_idle()

    def _take_next(self) -> tuple[State, Work | None] | None:
        with self._mutex:
            request, self._next = self._next, None
            if request is None:
                with contextlib.suppress(OSError):
                    self._folder.marks_due.unlink()
                self.is_busy = False
            return request
