"""Keeps many sessions up to date, and reads again only those that have changed.

The bus announces most changes at once. It may drop a message or be down, and some changes write no
row, such as the death of a worker. So a periodic sweep also compares each session's fingerprint.
The bus only makes the tracker quick; the sweep alone is enough to keep it correct.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from nucleic.broker.events import StateSubscriber
from nucleic.core.errors import NucleicError
from nucleic.core.session.info import Session
from nucleic.operations.caller import Caller
from nucleic.operations.sessions.fingerprints import Fingerprint, Fingerprinter
from nucleic.store.home import SESSION_ID, SessionFolder
from nucleic.store.locks import holder_of
from nucleic.store.runtime import Runtime

# A new subscription takes a moment to reach the publishers, so the first sweeps come quickly.
_FIRST_SWEEP_S = 0.01
_SWEEP_S_MIN = 0.25
_SWEEP_S_MAX = 3.0
_SWEEP_CPU_SHARE = 0.005  # Between those bounds, sweeps are spaced to use this much of a core.
_REREAD_S = 60.0  # This catches any change that a fingerprint does not cover.


@dataclass
class _Tracked:
    folder: SessionFolder
    fingerprinter: Fingerprinter
    fingerprint: Fingerprint | None = None
    read_at: float = 0.0


class SessionTracker:
    """Tracks a set of sessions.

    Use it from one thread, and close it afterwards. `sessions` is empty until the first update.
    """

    def __init__(
        self,
        caller: Caller,
        list_folders: Callable[[], Iterable[SessionFolder]],
        read: Callable[[SessionFolder], Session | None],
        *,
        only: Iterable[str] | None = None,
    ) -> None:
        """Each sweep calls `list_folders`. `read` returns None for a session to leave out.

        With `only`, announcements about other sessions are ignored.
        """
        self.sessions: dict[str, Session] = {}
        self._home = caller.home
        self._list_folders = list_folders
        self._read = read
        self._tracked: dict[str, _Tracked] = {}
        self._changed: set[str] = set()
        self._sweep_at = 0.0
        self._sweep_s = _FIRST_SWEEP_S / 2
        self._subscriber = _subscribe(caller, only)

    def update(self, timeout_s: float) -> set[str]:
        """Waits for an announcement, the next sweep or the timeout, whichever comes first.

        Returns the ids of the sessions that were read again or have gone, which may be none.
        """
        wait_s = max(0, min(timeout_s, self._sweep_at - time.monotonic()))
        if self._subscriber is None:
            time.sleep(wait_s)
        elif announced := self._subscriber.receive(wait_s):
            has_supervisor = self._has_supervisor()
            for session_id in filter(SESSION_ID.fullmatch, announced):
                self._reread(self._track(self._home.session(session_id)), has_supervisor)
        return self.sweep() if time.monotonic() >= self._sweep_at else self._take_changed()

    def sweep(self) -> set[str]:
        """Checks every session now, and returns the same as `update`."""
        began_cpu_s, has_supervisor = time.thread_time(), self._has_supervisor()
        listed = {folder.id: self._track(folder) for folder in self._list_folders()}
        stale = [each for each in listed.values() if self._is_stale(each, has_supervisor)]
        affordable_s = (time.thread_time() - began_cpu_s) / _SWEEP_CPU_SHARE
        for session_id in self._tracked.keys() - listed.keys():
            del self._tracked[session_id]
            self.sessions.pop(session_id, None)
            self._changed.add(session_id)
        for tracked in stale:
            self._reread(tracked, has_supervisor)
        self._sweep_s = min(2 * self._sweep_s, max(_SWEEP_S_MIN, affordable_s), _SWEEP_S_MAX)
        self._sweep_at = time.monotonic() + self._sweep_s
        return self._take_changed()

    def close(self) -> None:
        if self._subscriber is not None:
            self._subscriber.close()

    def _track(self, folder: SessionFolder) -> _Tracked:
        if folder.id not in self._tracked:
            self._tracked[folder.id] = _Tracked(folder, Fingerprinter(folder))
        return self._tracked[folder.id]

    def _is_stale(self, tracked: _Tracked, has_supervisor: bool) -> bool:
        session = self.sessions.get(tracked.folder.id)
        return (
            tracked.fingerprint is None
            or time.monotonic() > tracked.read_at + _REREAD_S
            # No file changes when the process that has the agent open in a terminal ends.
            or (session is not None and session.status == "external")
            or tracked.fingerprint != tracked.fingerprinter.take(has_supervisor=has_supervisor)
        )

    def _reread(self, tracked: _Tracked, has_supervisor: bool) -> None:
        # The fingerprint is taken first, so the next sweep sees a change made during the read.
        fingerprint = tracked.fingerprinter.take(has_supervisor=has_supervisor)
        session = self._read(tracked.folder)
        tracked.fingerprint, tracked.read_at = fingerprint, time.monotonic()
        self._changed.add(tracked.folder.id)
        if session is None:
            self.sessions.pop(tracked.folder.id, None)
        else:
            self.sessions[tracked.folder.id] = session
            if tracked.fingerprinter.learn_paths(session):
                # The fingerprint did not cover the new paths, so it cannot be trusted.
                tracked.fingerprint = None

    def _take_changed(self) -> set[str]:
        """Returns and clears the changed ids. Clearing them last means that an error loses none."""
        changed, self._changed = self._changed, set()
        return changed

    def _has_supervisor(self) -> bool:
        return holder_of(self._home.supervisor_lock) is not None


def _subscribe(caller: Caller, only: Iterable[str] | None) -> StateSubscriber | None:
    """Subscribes to the bus if it can. Without the bus, the sweeps still find every change."""
    try:
        return StateSubscriber(Runtime.of(caller.home, caller.env), only)
    except NucleicError:
        return None
