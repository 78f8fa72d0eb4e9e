"""Keeps a worker in step with the sessions that it delegated to, and with the one above it."""

import fcntl
import math
import time

from nucleic.core.session.state import State
from nucleic.store.home import SessionFolder
from nucleic.store.locks import try_flock
from nucleic.store.sessions import lineage

_LOOK_S = 0.5


class Family:
    def __init__(self, folder: SessionFolder, state: State) -> None:
        self._folder = folder
        self._waiting_lock = lineage.waiting_lock(folder)
        self._halted_since: str | None = None
        self.look_again_at = 0.0 if lineage.parent_id(state.setup) else math.inf

    def stop_children_if_halted(self, state: State) -> None:
        if (since := lineage.halted_since(state)) != self._halted_since:
            self._halted_since = since
            lineage.stop_descendants_if_halted(self._folder, state)

    def must_stop(self) -> bool:
        """Returns True once, when the stop of a session above this one has reached it."""
        if (now := time.monotonic()) < self.look_again_at:
            return False
        is_asked = self._folder.kill_intent.exists()
        self.look_again_at = math.inf if is_asked else now + _LOOK_S
        return is_asked

    def awaits_children(self) -> bool:
        try:
            with self._waiting_lock.open("rb") as file:
                return not try_flock(file.fileno(), fcntl.LOCK_EX)
        except OSError:
            return False
