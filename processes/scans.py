"""Reads the table of processes: all of it, or only the part below one process."""

import os
import threading
from collections import defaultdict
from dataclasses import dataclass, field

import psutil

from nucleic.processes import system
from nucleic.processes.identity import Identity

MARKER = "NUCLEIC_AGENT"


@dataclass
class Scan:
    # These are by the parent's pid, and by the value of `MARKER` in the process's environment.
    children: dict[int, list[Identity]] = field(default_factory=lambda: defaultdict(list))
    marked: dict[str, list[Identity]] = field(default_factory=lambda: defaultdict(list))


class _SharedScans:
    """Threads that ask at the same time share one scan, which begins after all of them have asked.

    Ending every session would otherwise read every session's processes once for each session.
    """

    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._begun = 0
        self._latest = (0, Scan())

    def take(self) -> Scan:
        too_early = self._begun
        with self._mutex:
            if self._latest[0] <= too_early:
                self._begun += 1
                self._latest = (self._begun, _read_everything())
            return self._latest[1]


of_everything = _SharedScans().take


def of_own_descendants() -> Scan:
    """It is for a process that adopts orphans. It reads everything where the kernel cannot help."""
    own = os.getpid()
    if system.LOSES_ORPHANS or not os.path.exists(f"/proc/{own}/task/{own}/children"):
        return of_everything()
    scan, seen = Scan(), {own}
    # A process that exits during the walk leaves its children to this one, so look again.
    while unvisited := _children(own) - seen:
        while unvisited:
            seen.add(pid := unvisited.pop())
            _add(scan, pid)
            unvisited |= _children(pid) - seen
    return scan


def _read_everything() -> Scan:
    scan = Scan()
    for pid in psutil.pids():
        _add(scan, pid)
    return scan


def _add(scan: Scan, pid: int) -> None:
    # Read the start time first, so that a later reuse of the pid is noticed.
    if (facts := system.start_and_parent(pid)) is not None:
        process = Identity(pid, facts[0], system.boot_id())
        scan.children[facts[1]].append(process)
        if (marker := system.variable(pid, MARKER)) is not None:
            scan.marked[marker].append(process)


def _children(pid: int) -> set[int]:
    found: set[int] = set()
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return found
    for thread in threads:
        try:
            with open(f"/proc/{pid}/task/{thread}/children", "rb", buffering=0) as file:
                found.update(map(int, file.read().split()))
        except OSError:
            continue
    return found
