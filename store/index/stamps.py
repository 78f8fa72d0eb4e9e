"""A stamp is a text that changes when a file changes, or when a folder gains or loses an entry.

The index stores the stamps of what it has copied, and readers compare them with the present ones.
A change is therefore noticed even if the process that made it knows nothing of the index.
"""

import os
import time
from pathlib import Path

_SECOND_NS = 1_000_000_000
_CLOCK_TICK_NS = 20_000_000  # Longer than one step of the clock that the kernel dates files by.
_ABSENT = "absent"


def stamp_of(path: str | Path) -> str:
    try:
        return _stamp(os.stat(path))
    except OSError:
        return _ABSENT


def settled_stamp_of(path: str | Path) -> str | None:
    """Returns the stamp, or None if a further change could still get the same timestamp."""
    now_ns = time.time_ns()
    try:
        status = os.stat(path)
    except OSError:
        return _ABSENT
    has_fractions = status.st_ctime_ns % _SECOND_NS != 0
    resolution_ns = _CLOCK_TICK_NS if has_fractions else 2 * _SECOND_NS
    return _stamp(status) if abs(now_ns - status.st_ctime_ns) > resolution_ns else None


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_ino}-{status.st_ctime_ns}-{status.st_size}-{status.st_nlink}"
