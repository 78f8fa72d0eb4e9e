"""The feed of changes across all sessions of this machine."""

import time
from collections.abc import Callable, Iterator
from typing import Self

from nucleic.core.session.info import Session
from nucleic.operations.caller import Caller
from nucleic.operations.review.conflict_marks import with_marks
from nucleic.operations.review.git_facts import with_git_facts
from nucleic.operations.sessions.changes import SessionChanges, changes_between
from nucleic.operations.sessions.lookup import most_urgent_first
from nucleic.operations.sessions.placed_feed import PlacedFeed
from nucleic.operations.sessions.tracking import SessionTracker
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import conflict_marks, listing

ITERATION_POLL_S = 1.0


class Watcher:
    """A stream of changes to all sessions.

    Iterate over it or `poll` it from one thread, and close it afterwards. The first batch has every
    session that `Client.sessions` lists. Applying each later batch keeps that list current. A batch
    holds only the latest states, so a brief state may be skipped.
    """

    def __init__(self, caller: Caller, before_sweep: Callable[[], None]) -> None:
        self._caller, self._home = caller, caller.home
        self._before_sweep = before_sweep
        self._marks: dict[str, conflict_marks.Marks] = {}
        self._reported: dict[str, Session] | None = None
        self._placed = PlacedFeed(caller.home)
        self._tracker = SessionTracker(caller, self._list_folders, self._read)

    def poll(self, timeout_s: float) -> SessionChanges | None:
        """Waits for the next batch and returns it. Returns None if the time runs out."""
        deadline = time.monotonic() + timeout_s
        while True:
            changed = self._tracker.update(deadline - time.monotonic())
            if self._placed.update() or changed or self._reported is None:
                current = self._current_sessions()
                changes = changes_between(self._reported, current)
                self._reported = current
                if changes is not None:
                    return changes
            if time.monotonic() >= deadline:
                return None

    def close(self) -> None:
        self._tracker.close()

    def __iter__(self) -> Iterator[SessionChanges]:
        while True:
            if (changes := self.poll(ITERATION_POLL_S)) is not None:
                yield changes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _list_folders(self) -> list[SessionFolder]:
        self._before_sweep()
        return self._home.current_folders()

    def _read(self, folder: SessionFolder) -> Session | None:
        session = listing.session(self._home, folder)
        # A purged session reads as a damaged one, but it has no folder.
        if session.status == "archived" or not folder.path.exists():
            return None
        if (marks := conflict_marks.read(folder)) is not None:
            self._marks[folder.id] = marks
        else:
            self._marks.pop(folder.id, None)
        return with_git_facts(self._caller, session)

    def _current_sessions(self) -> dict[str, Session]:
        """One session's marks can change another's conflicts, so all are worked out again."""
        listed = self._tracker.sessions
        self._marks = {id: marks for id, marks in self._marks.items() if id in listed}
        sessions = with_marks(list(listed.values()), self._marks)
        return {
            session.id: session
            for session in most_urgent_first([*sessions, *self._placed.sessions])
        }
