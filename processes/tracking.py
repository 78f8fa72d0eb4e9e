"""Keeps a list of the processes that an agent has started. Only macOS needs it.

On macOS an orphan becomes a child of launchd, and the environment of Apple's own programs, such as
`sh` and `sleep`, cannot be read. So neither its parent nor the marker shows whose it is.

A process is added only if its parent is tracked, or it shares an OS session with a tracked process.
An OS session can only be inherited, and each tracked one began with a child of ours, so it never
holds an unrelated process.
"""

import contextlib
import os
import threading
from collections.abc import Callable, Iterable

import psutil

from nucleic.processes import daemons, system
from nucleic.processes.identity import Identity


class Tracker:
    def __init__(
        self,
        tracked: Iterable[Identity] = (),
        on_change: Callable[[set[Identity]], None] = lambda _: None,
    ) -> None:
        self._tracked = set(tracked)
        self._on_change = on_change
        self._examined: set[int] = set()
        self._leader: int | None = None
        self._mutex = threading.Lock()

    def survey(self, leader: int | None = None) -> set[Identity]:
        """Returns the tracked processes that are alive, with all that have joined them.

        `leader` is a child of the caller that leads an OS session and has not been reaped, so that
        its pid cannot be another's even if it has exited.
        """
        with self._mutex:
            if leader is None and not self._tracked:
                return set()
            if leader != self._leader:
                self._leader, self._examined = leader, set()
            pids = set(psutil.pids())
            # Only new pids are examined, which makes a survey cheap enough to repeat each second.
            newcomers = _examine(pids - self._examined)
            self._examined = pids
            # This comes second, so that each of these still had its pid while the others were read.
            found = set(filter(_is_trackable, self._tracked))
            while joining := _joining(newcomers, found, leader):
                found |= joining
            if found != self._tracked:
                self._tracked = found
                self._on_change(found)
            return set(found)


_installed: dict[str, Tracker] = {}
_temporary: dict[str, Tracker] = {}  # Each is dropped once its processes are gone.


def install(marker: str, tracker: Tracker) -> None:
    """Use a tracker that stores what it finds. The default one keeps it only in memory."""
    _installed[marker] = tracker


def survey(marker: str | None, leader: int | None = None) -> set[Identity]:
    """As `Tracker.survey`, for the processes that were started with this marker."""
    if marker is None or not system.LOSES_ORPHANS:
        return set()
    tracker = _installed.get(marker) or _temporary.setdefault(marker, Tracker())
    if not (found := tracker.survey(leader)):
        _temporary.pop(marker, None)
    return found


def _examine(pids: Iterable[int]) -> dict[Identity, tuple[int, int]]:
    """Map each process to its parent's pid and its OS session."""
    relations = {}
    for pid in pids:
        if pid > 0 and (facts := system.start_and_parent(pid)) is not None:
            with contextlib.suppress(OSError):
                relations[Identity(pid, facts[0], system.boot_id())] = facts[1], os.getsid(pid)
    return relations


def _joining(
    newcomers: dict[Identity, tuple[int, int]], found: set[Identity], leader: int | None
) -> set[Identity]:
    if not newcomers:
        return set()
    parents, sessions = {process.pid for process in found}, {leader, *map(_session_of, found)}
    return {
        process
        for process, (parent, session) in newcomers.items()
        if (parent in parents or session in sessions)
        and process not in found
        and _is_trackable(process)
    }


def _session_of(process: Identity) -> int | None:
    try:
        session = os.getsid(process.pid)
    except OSError:
        return None
    return session if process.is_alive() else None


def _is_trackable(process: Identity) -> bool:
    return process.is_alive() and not daemons.is_ours(process.pid)
