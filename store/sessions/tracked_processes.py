"""Stores the processes that a worker has tracked, so that they can be ended if it dies."""

import contextlib
import json

from nucleic.processes.identity import Identity
from nucleic.processes.tracking import Tracker
from nucleic.store.files import replace_file
from nucleic.store.home import SessionFolder


def stored_tracker(folder: SessionFolder) -> Tracker:
    """Returns a tracker that starts from the stored record and keeps it up to date.

    The caller must hold the session's lock.
    """
    return Tracker(_load(folder), lambda processes: _save(folder, processes))


def _load(folder: SessionFolder) -> list[Identity]:
    try:
        rows = json.loads(folder.processes.read_bytes())
        return [Identity(int(row["pid"]), float(row["start_time"]), row["boot_id"]) for row in rows]
    except (KeyError, OSError, TypeError, ValueError):
        return []


def _save(folder: SessionFolder, processes: set[Identity]) -> None:
    with contextlib.suppress(OSError):  # A full disk must not stop the session from being ended.
        if processes:
            rows = json.dumps([vars(process) for process in processes])
            replace_file(folder.processes, rows.encode(), durable=False)
        else:
            folder.processes.unlink(missing_ok=True)
