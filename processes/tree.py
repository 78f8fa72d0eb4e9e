"""Finds and ends everything that one session's agent started.

No single method finds them all. A process group misses a process that calls `setsid`, a walk of
the children misses daemons, and a marker in the environment misses a process that clears it. So
the marker and the walk are used together, and repeated until nothing is left. On Linux a running
worker adopts orphans, so its walk is complete. On macOS, the list that `tracking` keeps is added.
"""

import signal
import time
from collections.abc import Callable, Iterable

from nucleic.processes import daemons, scans, tracking
from nucleic.processes.children import is_awaited
from nucleic.processes.identity import Identity

MARKER = scans.MARKER
GRACE_S = 3.0

_UNKILLABLE_AFTER_S = 5.0
_POLL_S = 0.05


def members(
    marker: str,
    parent: Identity | None = None,
    known: Iterable[Identity] = (),
    scan: Callable[[], scans.Scan] = scans.of_everything,
) -> set[Identity]:
    """Marked and `known` processes with their descendants, and the descendants of `parent`."""
    unvisited = [process for process in known if process.is_alive()]
    unvisited += tracking.survey(marker)
    table = scan()
    unvisited += table.marked.get(marker, ())
    if parent is not None and parent.is_alive():
        # What this process runs for itself, and has not marked, is not the agent's.
        unvisited += (
            child for child in table.children.get(parent.pid, ()) if not is_awaited(child.pid)
        )
    found: set[Identity] = set()
    while unvisited:
        process = unvisited.pop()
        if process not in found and not daemons.is_ours(process.pid):
            found.add(process)
            unvisited += table.children.get(process.pid, ())
    return found


def end(
    marker: str,
    parent: Identity | None = None,
    known: Iterable[Identity] = (),
    grace_s: float = GRACE_S,
    scan: Callable[[], scans.Scan] = scans.of_everything,
) -> set[Identity]:
    """Send SIGTERM, then SIGKILL after `grace_s`. Return the processes that survive both."""
    kill_at = time.monotonic() + grace_s
    seen = set(known)
    asked: set[Identity] = set()
    while left := members(marker, parent, seen, scan):
        seen |= left
        now = time.monotonic()
        if now >= kill_at + _UNKILLABLE_AFTER_S:
            return left
        for process in left:
            if now >= kill_at:
                process.signal(signal.SIGKILL)
            elif process not in asked:
                process.ask_to_end()
        asked |= left
        next(iter(left)).wait(_POLL_S)
    return set()
