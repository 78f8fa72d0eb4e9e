"""Runs the dashboard on this process's terminal."""

import contextlib
import gc
import queue
import signal
import sys
import threading
from pathlib import Path

from nucleic.api import Client, NucleicError
from nucleic.cli.dashboard.app import Dashboard

LOCAL = "local"

_SWITCH_S = 0.001  # A thread that reads a long transcript yields to the keyboard this often.


def show_local() -> None:
    notices: queue.SimpleQueue[str] = queue.SimpleQueue()
    clients, ended = {LOCAL: Client(on_notice=notices.put)}, threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: ended.set())  # So that the terminal is put back.
    show(
        Dashboard(clients, notices=notices, folder=_folder_in_a_repository(), must_end=ended.is_set)
    )


def _folder_in_a_repository() -> str | None:
    with contextlib.suppress(OSError):
        here = Path.cwd()
        if any((folder / ".git").exists() for folder in (here, *here.parents)):
            return str(here)
    return None


def show(app: Dashboard) -> None:
    sys.setswitchinterval(_SWITCH_S)
    gc.freeze()  # A full collection would otherwise go through every imported module.
    app.run()
    if calls := app.desk.calls_under_way:
        print("Finishing what you began. Ctrl-C leaves now.", file=sys.stderr)
        for call in calls:
            call.join()
    if app.return_code:
        fix = "report the traceback above; your sessions are not affected"
        raise NucleicError("internal", "The dashboard met an internal error.", fix)
